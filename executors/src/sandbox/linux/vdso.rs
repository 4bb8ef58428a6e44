//! Programs read the clock through the vDSO, a library that the kernel maps into each of them, and so without a system
//! call that seccomp could see. Writing to a process's vDSO gives it a private copy, which no other process sees. In
//! that copy the three functions for the wall clock are replaced by ones that add an offset.

use std::{fs::File, io, os::unix::fs::FileExt, path::Path, sync::LazyLock};

/// The sixth argument of the replacements' own system calls, by which the filter lets them pass.
pub const MARK: u32 = 0x0da7_1117;

const PAGE: usize = 4096;
/// The end of the last page, where the replacements go.
const ROOM: usize = 256;

/// The same in every process.
static LAYOUT: LazyLock<Option<Layout>> = LazyLock::new(|| Layout::read().filter(|_| cfg!(target_arch = "x86_64")));

struct Layout {
    /// Of `clock_gettime`, `gettimeofday` and `time`.
    entries: [usize; 3],
    room: usize,
}

impl Layout {
    fn read() -> Option<Self> {
        let (memory, base) = open(Path::new("/proc/self")).ok()?;
        let bytes = |at: usize, length: usize| {
            let mut bytes = vec![0; length];
            memory.read_exact_at(&mut bytes, base + at as u64).ok().map(|()| bytes)
        };
        let number =
            |at, length| Some(bytes(at, length)?.iter().rev().fold(0, |sum, byte| sum << 8 | usize::from(*byte)));
        // These are the places of fields in a 64-bit ELF file, whose first segment is the one that is loaded.
        const SYMBOL_TABLE: usize = 11;
        let (loaded, sections, count) = (number(number(0x20, 8)? + 0x20, 8)?, number(0x28, 8)?, number(0x3c, 2)?);
        let section = |index: usize| sections + 64 * index;
        let symbols = (0..count).map(section).find(|section| number(section + 4, 4) == Some(SYMBOL_TABLE))?;
        let names = number(section(number(symbols + 0x28, 4)?) + 0x18, 8)?;
        let (first, size) = (number(symbols + 0x18, 8)?, number(symbols + 0x20, 8)?);
        let entry = |name: &[u8]| {
            let is_it = |symbol: &usize| {
                number(*symbol, 4).and_then(|at| bytes(names + at, name.len())).as_deref() == Some(name)
            };
            number((first..first + size).step_by(24).find(is_it)? + 8, 8)
        };
        let entries = [entry(b"__vdso_clock_gettime\0")?, entry(b"__vdso_gettimeofday\0")?, entry(b"__vdso_time\0")?];
        let room = section(count).next_multiple_of(PAGE) - ROOM;
        (loaded <= room).then_some(Self { entries, room })
    }
}

/// Whether this system lets a vDSO be changed.
pub fn is_patchable() -> bool {
    static ANSWER: LazyLock<bool> = LazyLock::new(|| {
        let rewrite = |(memory, base): (File, u64)| memory.write_all_at(b"\x7f", base);
        // The byte that is written is the one that every ELF file starts with.
        LAYOUT.is_some() && open(Path::new("/proc/self")).and_then(rewrite).is_ok()
    });
    *ANSWER
}

/// `process` is its folder in `/proc`. `nanoseconds` is from 0 up to a second.
pub fn shift(process: &Path, seconds: i64, nanoseconds: u32) -> io::Result<()> {
    let (layout, (memory, base)) = (LAYOUT.as_ref().ok_or(io::ErrorKind::Unsupported)?, open(process)?);
    let (code, starts) = replacements(seconds, nanoseconds);
    memory.write_all_at(&code, base + layout.room as u64)?;
    layout.entries.iter().zip(starts).try_for_each(|(entry, start)| {
        let distance = (layout.room + start - (entry + 5)) as u32;
        memory.write_all_at(&[&[0xe9][..], &distance.to_le_bytes()].concat(), base + *entry as u64)
    })
}

/// The process's memory, and where its vDSO is.
fn open(process: &Path) -> io::Result<(File, u64)> {
    let vector = std::fs::read(process.join("auxv"))?;
    let words: Vec<_> = vector.as_chunks().0.iter().map(|word| u64::from_ne_bytes(*word)).collect();
    let base = words.as_chunks().0.iter().find(|[key, _]| *key == libc::AT_SYSINFO_EHDR).map(|[_, base]| *base);
    Ok((File::options().read(true).write(true).open(process.join("mem"))?, base.ok_or(io::ErrorKind::NotFound)?))
}

/// Machine code for x86-64, and where each of the three functions starts in it.
#[rustfmt::skip]
fn replacements(seconds: i64, nanoseconds: u32) -> (Vec<u8>, [usize; 3]) {
    const WALL_CLOCKS: u32 =
        1 << libc::CLOCK_REALTIME | 1 << libc::CLOCK_REALTIME_COARSE | 1 << libc::CLOCK_REALTIME_ALARM | 1 << libc::CLOCK_TAI;
    let with = |operation: &[u8], operand: u32| [operation, &operand.to_le_bytes()].concat();
    let unless = |jump: u8, body: Vec<u8>| [vec![jump, body.len() as u8], body].concat();
    let (if_zero, if_not_zero, if_below, if_not_below) = (0x74, 0x75, 0x72, 0x73);
    let call = |number: libc::c_long| [
        with(&[0x41, 0xb9], MARK),                          // mov r9d, MARK
        with(&[0xb8], number as u32),                       // mov eax, number
        vec![0x0f, 0x05],                                   // syscall
    ].concat();
    // Adds to the seconds at rsi, and to the fraction after them.
    let add = |fraction: u32, whole: u32| [
        [&[0x48, 0xb9][..], &seconds.to_le_bytes()].concat(), // mov rcx, seconds
        vec![0x48, 0x01, 0x0e],                             // add [rsi], rcx
        with(&[0x81, 0x46, 8], fraction),                   // add dword [rsi + 8], fraction
        with(&[0x81, 0x7e, 8], whole),                      // cmp dword [rsi + 8], whole
        unless(if_below, [
            with(&[0x81, 0x6e, 8], whole),                  // sub dword [rsi + 8], whole
            vec![0x48, 0xff, 0x06],                         // inc qword [rsi]
        ].concat()),
    ].concat();

    let clock_gettime = [
        call(libc::SYS_clock_gettime),
        vec![0x85, 0xc0],                                   // test eax, eax
        unless(if_not_zero, [
            vec![0x83, 0xff, 32],                           // cmp edi, 32
            unless(if_not_below, [
                with(&[0xb9], WALL_CLOCKS),                 // mov ecx, WALL_CLOCKS
                vec![0x0f, 0xa3, 0xf9],                     // bt ecx, edi
                unless(if_not_below, add(nanoseconds, 1_000_000_000)),
            ].concat()),
        ].concat()),
        vec![0xc3],                                         // ret
    ].concat();
    let gettimeofday = [
        call(libc::SYS_gettimeofday),
        vec![0x48, 0x89, 0xfe],                             // mov rsi, rdi
        vec![0x48, 0x85, 0xf6],                             // test rsi, rsi
        unless(if_zero, add(nanoseconds / 1000, 1_000_000)),
        vec![0xc3],                                         // ret
    ].concat();
    let mut time = vec![
        0x57, 0x50, 0x50,                                   // push rdi; push rax; push rax
        0x31, 0xff, 0x48, 0x89, 0xe6,                       // xor edi, edi; mov rsi, rsp
    ];
    let back = clock_gettime.len() + gettimeofday.len() + time.len() + 5;
    time.extend(with(&[0xe8], (back as u32).wrapping_neg())); // call clock_gettime
    time.extend([0x58, 0x59, 0x5f, 0x48, 0x85, 0xff]);      // pop rax; pop rcx; pop rdi; test rdi, rdi
    time.extend(unless(if_zero, vec![0x48, 0x89, 0x07]));   // mov [rdi], rax
    time.push(0xc3);                                        // ret

    let starts = [0, clock_gettime.len(), clock_gettime.len() + gettimeofday.len()];
    ([clock_gettime, gettimeofday, time].concat(), starts)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_replacements_fit_their_room() {
        assert!(super::replacements(-1, 1).0.len() <= super::ROOM);
    }
}
