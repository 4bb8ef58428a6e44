//! Between an [`Entry`] and the disk.

use std::{
    fs::{self, File, Metadata},
    io::{self, ErrorKind, Read, Seek, SeekFrom},
    ops::Range,
    os::unix::fs::{FileExt, FileTypeExt, MetadataExt, OpenOptionsExt, symlink},
    path::Path,
};

use daylily_core::files::{BlobId, Blobs, Content, Details, Entry, Identity};
use rustix::fs::{CWD, FallocateFlags, FileType, Mode, mknodat};

use super::metadata;

const BLOCK: u64 = 1 << 16;

/// Keeps the content. `None` if nothing is there, or only a device. Links are not followed.
pub fn read(path: &Path, blobs: &dyn Blobs) -> io::Result<Option<Entry>> {
    let found = match path.symlink_metadata() {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(None),
        other => other?,
    };
    read_found(path, &found, blobs)
}

/// The same, for what has just been looked at.
pub fn read_found(path: &Path, found: &Metadata, blobs: &dyn Blobs) -> io::Result<Option<Entry>> {
    let mut holes = Vec::new();
    let content = match found.file_type() {
        kind if kind.is_dir() => Content::Folder,
        kind if kind.is_symlink() => Content::Link { target: fs::read_link(path)?.into() },
        kind if kind.is_fifo() => Content::Pipe,
        kind if kind.is_socket() => Content::Socket,
        kind if kind.is_file() => {
            let mut file = open(path)?;
            let (blob, size) = blobs.put_file(&mut file)?;
            holes = find_holes(&file, found);
            Content::File { blob, size }
        }
        _ => return Ok(None),
    };
    Ok(Some(Entry {
        identity: Some(Identity::of(path, found)),
        details: Some(Details { holes, ..metadata::details(path, found)? }.into()),
        ..Entry::new(content, metadata::mode(found), metadata::modified_at(found))
    }))
}

/// Opens what was just seen to be a file or a folder, without following or hanging on what may have replaced it. Its
/// access time stays as it is, which only its owner may ask for.
pub fn open(path: &Path) -> io::Result<File> {
    let with = |flags| File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK | flags).open(path);
    with(libc::O_NOATIME).or_else(|error| if error.raw_os_error() == Some(libc::EPERM) { with(0) } else { Err(error) })
}

/// Whether this content is at `path`.
pub fn holds(path: &Path, found: &Metadata, content: &Content) -> bool {
    match content {
        Content::Folder => found.is_dir(),
        Content::Pipe => found.file_type().is_fifo(),
        Content::Socket => found.file_type().is_socket(),
        Content::Link { target } => fs::read_link(path).is_ok_and(|found| found == **target),
        Content::File { blob, size } => {
            found.is_file()
                && found.len() == *size
                && open(path).and_then(BlobId::of_stream).is_ok_and(|id| id == *blob)
        }
    }
}

/// Creates the entry where nothing is. It gets its metadata from [`finish`], a folder once it is filled.
pub fn create(path: &Path, entry: &Entry, blobs: &dyn Blobs) -> io::Result<Option<File>> {
    match &entry.content {
        Content::Folder => fs::create_dir_all(path)?,
        Content::Link { target } => symlink(target, path)?,
        Content::Pipe => make_node(path, FileType::Fifo)?,
        Content::Socket => make_node(path, FileType::Socket)?,
        Content::File { blob, size } => {
            return write_new(path, &mut blobs.open(*blob)?, *size, entry.holes()).map(Some);
        }
    }
    Ok(None)
}

pub fn finish(path: &Path, entry: &Entry) -> io::Result<()> {
    metadata::set(path, entry.mode, entry.modified, entry.details.as_deref())
}

/// Copies anything but a folder or a device, with its metadata.
pub fn copy(original: &Path, found: &Metadata, copy: &Path) -> io::Result<()> {
    match FileType::from_raw_mode(found.mode()) {
        FileType::Symlink => symlink(fs::read_link(original)?, copy)?,
        FileType::RegularFile => {
            let mut file = open(original)?;
            let holes = find_holes(&file, found);
            write_new(copy, &mut file, found.len(), &holes)?;
        }
        kind @ (FileType::Fifo | FileType::Socket) => make_node(copy, kind)?,
        _ => return Err(ErrorKind::Unsupported.into()),
    }
    metadata::copy(original, found, copy)
}

fn make_node(path: &Path, kind: FileType) -> io::Result<()> {
    Ok(mknodat(CWD, path, kind, Mode::RUSR | Mode::WUSR, 0)?)
}

fn find_holes(file: &File, found: &Metadata) -> Vec<Range<u64>> {
    use rustix::fs::{SeekFrom, seek};
    let (mut holes, size) = (Vec::<Range<u64>>::new(), found.len());
    while found.blocks() * 512 < size
        && let Ok(start) = seek(file, SeekFrom::Hole(holes.last().map_or(0, |hole| hole.end)))
        && start < size
    {
        holes.push(start..seek(file, SeekFrom::Data(start)).unwrap_or(size).max(start + 1));
    }
    holes
}

/// The parts of a file that are no holes.
fn data(size: u64, holes: &[Range<u64>]) -> impl Iterator<Item = Range<u64>> {
    let starts = [0].into_iter().chain(holes.iter().map(|hole| hole.end));
    starts
        .zip(holes.iter().map(|hole| hole.start).chain([size]))
        .map(|(start, end)| start..end)
        .filter(|part| !part.is_empty())
}

fn write_new(path: &Path, content: &mut File, size: u64, holes: &[Range<u64>]) -> io::Result<File> {
    let mut file = File::options().write(true).create_new(true).mode(0o600).open(path)?;
    for part in data(size, holes) {
        content.seek(SeekFrom::Start(part.start)).and(file.seek(SeekFrom::Start(part.start)))?;
        io::copy(&mut content.take(part.end - part.start), &mut file)?;
    }
    if !holes.is_empty() {
        file.set_len(size)?;
    }
    Ok(file)
}

/// Gives a file other content and keeps its inode. Only the blocks that differ are written, so appending is cheap.
pub fn rewrite(path: &Path, content: &File, holes: &[Range<u64>]) -> io::Result<()> {
    let options = File::options().read(true).write(true).custom_flags(libc::O_NOFOLLOW).clone();
    let (file, size) = (options.open(path)?, content.metadata()?.len());
    let old_holes = find_holes(&file, &file.metadata()?);
    let punch = |hole: &&Range<u64>| {
        let flags = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
        rustix::fs::fallocate(&file, flags, hole.start, hole.end - hole.start).is_ok()
    };
    let punched: Vec<_> = holes.iter().filter(punch).cloned().collect();
    for block in data(size, &punched).flat_map(blocks) {
        let wanted = read_block(content, &block)?;
        let next_hole = old_holes.get(old_holes.partition_point(|hole| hole.end <= block.start));
        if next_hole.is_some_and(|hole| hole.start < block.end) || read_block(&file, &block)? != wanted {
            file.write_all_at(&wanted, block.start)?;
        }
    }
    file.set_len(size)?;
    file.sync_all()
}

/// Whether the file is as a [`rewrite`] from one content to the other may have left it when it was cut short. Then
/// it holds nothing that is not kept elsewhere.
pub fn is_between(path: &Path, [old, new]: [&File; 2]) -> io::Result<bool> {
    let file = open(path)?;
    let [size, old_size, new_size] = [file.metadata()?.len(), old.metadata()?.len(), new.metadata()?.len()];
    if !(old_size.min(new_size)..=old_size.max(new_size)).contains(&size) {
        return Ok(false);
    }
    for block in blocks(0..size) {
        let [found, old, new] = [read_block(&file, &block)?, read_block(old, &block)?, read_block(new, &block)?];
        let fits = |(place, byte): (usize, &u8)| [&old, &new].iter().any(|side| side.get(place).unwrap_or(&0) == byte);
        if !found.iter().enumerate().all(fits) {
            return Ok(false);
        }
    }
    Ok(true)
}

fn blocks(part: Range<u64>) -> impl Iterator<Item = Range<u64>> {
    (part.start..part.end).step_by(BLOCK as usize).map(move |start| start..part.end.min(start + BLOCK))
}

/// It is shorter where the file ends.
fn read_block(mut file: &File, block: &Range<u64>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(BLOCK as usize);
    file.seek(SeekFrom::Start(block.start))?;
    file.take(block.end - block.start).read_to_end(&mut bytes)?;
    Ok(bytes)
}
