//! Daylily's sandbox, staging, broker, replay and repairs.
