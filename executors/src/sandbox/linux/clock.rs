//! A wall clock of the specialist's own, which starts at a given time and runs at the usual pace.
//!
//! Besides the clock itself, two things must agree with it: the times that the kernel puts on the files that the
//! specialist makes, and the deadlines that it gives the kernel. Clocks that only measure durations are left alone.

use std::{collections::BTreeSet, fs, io};

use daylily_core::files::Identity;
use jiff::{SignedDuration, Timestamp};
use libc::*;
use rustix::{
    fs::{AtFlags, StatxFlags, fstat, statx},
    io::Errno,
};

use super::{
    call::{Answer, Call, HERE, Name},
    vdso,
};
use crate::{sandbox::Confinement, staging::Handle};

/// One of these comes early in every program: the first in those with a C library, and the second in Go's.
pub const STARTING_CALLS: [c_long; 2] = [SYS_set_tid_address, SYS_sched_getaffinity];
pub const WALL_CLOCKS: [clockid_t; 4] = [CLOCK_REALTIME, CLOCK_REALTIME_COARSE, CLOCK_REALTIME_ALARM, CLOCK_TAI];

#[cfg(target_arch = "x86_64")]
pub const READING_CALLS: &[c_long] = &[SYS_gettimeofday, SYS_time];
#[cfg(not(target_arch = "x86_64"))]
pub const READING_CALLS: &[c_long] = &[];
#[cfg(target_arch = "x86_64")]
pub const STATUS_CALLS: &[c_long] = &[SYS_statx, SYS_newfstatat, SYS_fstat, SYS_stat, SYS_lstat];
#[cfg(not(target_arch = "x86_64"))]
pub const STATUS_CALLS: &[c_long] = &[];

/// A call, the argument that holds its flags, and the flag that makes its time one on a clock's face.
pub const DEADLINE_CALLS: [(c_long, u8, c_int); 4] = [
    (SYS_futex, 1, FUTEX_CLOCK_REALTIME),
    (SYS_clock_nanosleep, 1, TIMER_ABSTIME),
    (SYS_timer_settime, 1, TIMER_ABSTIME),
    (SYS_timerfd_settime, 1, TFD_TIMER_ABSTIME),
];

/// No machine has been up since 2001, so a later deadline is by the wall clock.
const LONGEST_UPTIME: i64 = 1_000_000_000;

pub struct Clock<'a> {
    confinement: &'a Confinement,
    offset: SignedDuration,
    /// When the stage was made. A file's time from then on is the kernel's own stamp.
    since: Timestamp,
    /// The programs that have kept the system's clock.
    pub missed: BTreeSet<String>,
}

impl<'a> Clock<'a> {
    pub fn new(start: Timestamp, confinement: &'a Confinement) -> Self {
        let now = Timestamp::now();
        let made =
            fs::metadata(&confinement.mirror).ok().and_then(|stage| Identity::of(&confinement.mirror, &stage).born);
        Self { confinement, offset: start.duration_since(now), since: made.unwrap_or(now), missed: BTreeSet::new() }
    }

    /// `None` if the call has nothing to do with the clock.
    #[expect(non_upper_case_globals, reason = "libc's names for system calls")]
    pub fn answer(&mut self, call: &Call) -> Option<Answer> {
        let [a, b, c, d, ..] = call.arguments;
        let now = || self.shifted(Timestamp::now());
        Some(match call.number {
            number if STARTING_CALLS.contains(&number) => self.start(call),
            SYS_clock_gettime => Answer::Done(call.write(b, &parts(now()))),
            SYS_gettimeofday if a == 0 => Answer::Proceed,
            SYS_gettimeofday => Answer::Done(call.write(a, &[now().as_second(), now().subsec_microsecond().into()])),
            number if READING_CALLS.contains(&number) => {
                let seconds = now().as_second();
                Answer::Read(if a == 0 { Ok(()) } else { call.write(a, &seconds) }.map(|()| seconds as usize))
            }
            SYS_clock_nanosleep => match read_deadline(call, c) {
                Some(deadline) if now() < deadline => Answer::Later,
                Some(_) => Answer::Done(Ok(())),
                None => Answer::Proceed,
            },
            SYS_futex => match read_deadline(call, d).filter(|_| b as c_int & FUTEX_CMD_MASK == FUTEX_WAIT_BITSET) {
                Some(_) if has_changed(call, a, c as u32) => Answer::Done(Err(Errno::AGAIN.into())),
                Some(deadline) if now() < deadline => Answer::Later,
                Some(_) => Answer::Done(Err(Errno::TIMEDOUT.into())),
                None => Answer::Proceed,
            },
            SYS_timer_settime | SYS_timerfd_settime => {
                // The first expiry follows the interval.
                let address = c.saturating_add(16);
                let real = read_deadline(call, address).and_then(|deadline| deadline.checked_sub(self.offset).ok());
                let _ = real.map(|real| call.write(address, &parts(real)));
                Answer::Proceed
            }
            number if STATUS_CALLS.contains(&number) && self.confinement.view.is_none() => {
                Answer::Done(self.status(call)?)
            }
            _ => return None,
        })
    }

    fn start(&mut self, call: &Call) -> Answer {
        let nanoseconds = self.offset.as_nanos();
        let (seconds, rest) = (nanoseconds.div_euclid(1_000_000_000), nanoseconds.rem_euclid(1_000_000_000));
        let shifted = vdso::shift(&call.proc(""), seconds as i64, rest as u32);
        if let (Err(_), Ok(name), true) = (shifted, fs::read(call.proc("comm")), call.is_pending()) {
            self.missed.insert(String::from_utf8_lossy(&name).trim().to_owned());
        }
        Answer::Proceed
    }

    fn shifted(&self, time: Timestamp) -> Timestamp {
        time.checked_add(self.offset).unwrap_or(time)
    }

    /// `None` where the kernel's own answer will do.
    #[expect(non_upper_case_globals, reason = "libc's names for system calls")]
    fn status(&self, call: &Call) -> Option<io::Result<()>> {
        let [a, b, c, d, e, _] = call.arguments;
        let (name, address) = match call.number {
            SYS_statx => (call.name(a, b, c), e),
            SYS_newfstatat => (call.name(a, b, d), c),
            SYS_fstat => (call.name(a, 0, 0), b),
            #[cfg(target_arch = "x86_64")]
            SYS_lstat => (call.name(HERE, a, AT_SYMLINK_NOFOLLOW as u64), b),
            _ => (call.name(HERE, a, 0), b),
        };
        let file = self.open(call, &name.ok()?)?;
        let fresh = self.since..=Timestamp::now();
        let shift = |seconds: i64, nanoseconds: i64| {
            let time = Timestamp::new(seconds, nanoseconds as i32).ok().filter(|time| fresh.contains(time));
            time.map_or([seconds, nanoseconds], |time| parts(self.shifted(time)))
        };
        let mut stat = fstat(&file.descriptor).ok()?;
        // Nothing about a file changes without this time moving on.
        if stat.st_ctime < self.since.as_second() {
            return None;
        }
        if call.number == SYS_statx {
            let mut stat =
                statx(&file.descriptor, "", AtFlags::EMPTY_PATH, StatxFlags::from_bits_retain(d as u32)).ok()?;
            for time in [&mut stat.stx_atime, &mut stat.stx_mtime, &mut stat.stx_ctime, &mut stat.stx_btime] {
                let [seconds, nanoseconds] = shift(time.tv_sec, time.tv_nsec.into());
                (time.tv_sec, time.tv_nsec) = (seconds, nanoseconds as u32);
            }
            return Some(call.write(address, &stat));
        }
        for (seconds, nanoseconds) in [
            (&mut stat.st_atime, &mut stat.st_atime_nsec),
            (&mut stat.st_mtime, &mut stat.st_mtime_nsec),
            (&mut stat.st_ctime, &mut stat.st_ctime_nsec),
        ] {
            let shifted = shift(*seconds, *nanoseconds as i64);
            (*seconds, *nanoseconds) = (shifted[0], shifted[1] as _);
        }
        Some(call.write(address, &stat))
    }

    fn open(&self, call: &Call, name: &Name) -> Option<Handle> {
        let root = self.confinement.root.as_ref().map(|_| call.root()).transpose().ok()?;
        // A name that passes through `/dev/fd` would lead to the supervisor's own descriptors.
        call.open(name, root.as_ref()).ok().filter(|_| !["/dev", "/proc"].iter().any(|top| name.path.starts_with(top)))
    }
}

fn parts(time: Timestamp) -> [i64; 2] {
    [time.as_second(), time.subsec_nanosecond().into()]
}

/// `None` if there is none, or it is not by the wall clock.
fn read_deadline(call: &Call, address: u64) -> Option<Timestamp> {
    let mut raw = [[0; 8]; 2];
    call.read(address, raw.as_flattened_mut()).ok()?;
    let [seconds, nanoseconds] = raw.map(i64::from_ne_bytes);
    Timestamp::new(seconds, nanoseconds.try_into().ok()?).ok().filter(|_| seconds > LONGEST_UPTIME)
}

/// A thread that waits here misses the call that would wake it, but whoever makes that call changes the word first.
fn has_changed(call: &Call, address: u64, expected: u32) -> bool {
    let mut word = [0; 4];
    call.read(address, &mut word).is_err() || u32::from_ne_bytes(word) != expected
}
