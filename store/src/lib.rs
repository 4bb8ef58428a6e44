//! What Daylily keeps: SQLite, the journal, blobs and atomic files.
