//! The seccomp filters: calls that always fail, and calls that the supervisor answers.

use std::{collections::BTreeMap, io, os::fd::OwnedFd};

use libc::*;
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, sock_filter,
};

use super::{
    call::ACCESS_MODE,
    clock, devices,
    landlock::{ABI_WITH_SCOPES, ABI_WITH_TRUNCATE},
    metadata, network, sockets, sys, trace, vdso,
    vetting::SIGNAL_CALLS,
    view,
};
use crate::sandbox::Confinement;

/// Ways into other processes, the kernel or the keyring. The supervisor refuses them, so that it can name them.
pub const FORBIDDEN: &[(c_long, &str)] = &[
    (SYS_ptrace, "ptrace"),
    (SYS_process_vm_readv, "process_vm_readv"),
    (SYS_process_vm_writev, "process_vm_writev"),
    (SYS_pidfd_getfd, "pidfd_getfd"),
    (SYS_unshare, "unshare"),
    (SYS_setns, "setns"),
    (SYS_mount, "mount"),
    (SYS_umount2, "umount2"),
    (SYS_pivot_root, "pivot_root"),
    (SYS_open_by_handle_at, "open_by_handle_at"),
    (SYS_bpf, "bpf"),
    (SYS_perf_event_open, "perf_event_open"),
    (SYS_userfaultfd, "userfaultfd"),
    (SYS_keyctl, "keyctl"),
    (SYS_add_key, "add_key"),
    (SYS_request_key, "request_key"),
    (SYS_syslog, "syslog"),
];

/// Shared with the user's other programs unless there is an IPC namespace.
const SHARED_IPC: &[c_long] = &[
    SYS_shmget,
    SYS_shmat,
    SYS_shmctl,
    SYS_semget,
    SYS_semop,
    SYS_semtimedop,
    SYS_semctl,
    SYS_msgget,
    SYS_msgsnd,
    SYS_msgrcv,
    SYS_msgctl,
    SYS_mq_open,
    SYS_mq_unlink,
];

/// The newest call that these filters were written for. Later ones, x32 among them, read as not implemented.
const NEWEST_CALL: u32 = metadata::SYS_FCHMODAT2 as u32;

/// One way for a call to match: an argument's place, a comparison, and a value.
type Condition = (u8, SeccompCmpOp, i64);

#[derive(Default)]
struct Calls(BTreeMap<c_long, Vec<Vec<Condition>>>);

impl Calls {
    fn always(mut self, calls: impl IntoIterator<Item = c_long>) -> Self {
        self.0.extend(calls.into_iter().map(|call| (call, Vec::new())));
        self
    }

    /// Matches when all the conditions hold, or those of another `when` for the same call.
    fn when<const N: usize>(mut self, call: c_long, conditions: [Condition; N]) -> Self {
        self.0.entry(call).or_default().push(conditions.into());
        self
    }

    /// From now on these calls do nothing, and return `error`.
    fn end_with(self, error: c_int) -> io::Result<()> {
        seccompiler::apply_filter(&self.compile(SeccompAction::Errno(error as u32))?).map_err(io::Error::other)
    }

    fn compile(self, action: SeccompAction) -> io::Result<BpfProgram> {
        let condition =
            |(place, op, value): Condition| SeccompCondition::new(place, SeccompCmpArgLen::Dword, op, value as u64);
        let rule =
            |conditions: Vec<_>| SeccompRule::new(conditions.into_iter().map(condition).collect::<Result<_, _>>()?);
        let build = || -> Result<BpfProgram, BackendError> {
            let rules = self
                .0
                .into_iter()
                .map(|(call, ways)| Ok((call, ways.into_iter().map(rule).collect::<Result<_, _>>()?)));
            let rules = rules.collect::<Result<_, BackendError>>()?;
            SeccompFilter::new(rules, SeccompAction::Allow, action, std::env::consts::ARCH.try_into()?)?.try_into()
        };
        build().map_err(io::Error::other)
    }
}

/// Refuses what no confined run may do.
pub fn install_common() -> io::Result<()> {
    let has_flag = |place, flag: c_int| (place, SeccompCmpOp::MaskedEq(flag as u64), flag.into());
    seccompiler::apply_filter(&newer_calls()).map_err(io::Error::other)?;
    // io_uring would do I/O behind the filter's back, and clone3 hides its flags. Libraries fall back from both.
    Calls::default().always([SYS_io_uring_setup, SYS_clone3]).end_with(ENOSYS)?;
    Calls::default()
        .when(SYS_clone, [has_flag(0, CLONE_NEWUSER)])
        // TCP cannot send before the `connect` that the supervisor vets, except by fast open.
        .when(SYS_sendto, [has_flag(3, MSG_FASTOPEN)])
        .when(SYS_sendmsg, [has_flag(2, MSG_FASTOPEN)])
        .when(SYS_sendmmsg, [has_flag(3, MSG_FASTOPEN)])
        .end_with(EACCES)
}

/// Installs the rest, and returns the descriptor on which the supervisor is asked.
pub fn install(confinement: &Confinement) -> io::Result<OwnedFd> {
    let shares_host = confinement.root.is_none();
    let mut asked = Calls::default().always([SYS_connect]).always(sockets::CALLS);
    asked = asked.when(SYS_sendto, [(5, SeccompCmpOp::Ne, 0)]);
    for (level, name) in network::ERROR_OPTIONS {
        asked = asked.when(SYS_setsockopt, [(1, SeccompCmpOp::Eq, level.into()), (2, SeccompCmpOp::Eq, name.into())]);
    }
    if confinement.clock.is_some() {
        asked = about_time(asked);
    }
    asked = asked.always(FORBIDDEN.iter().map(|(call, _)| *call));
    if shares_host {
        reaching_the_host(confinement.landlock_abi).end_with(EACCES)?;
        // The supervisor could not serve a process that hides its memory, as `gpg-agent` asks to.
        let hiding = [(0, SeccompCmpOp::Eq, PR_SET_DUMPABLE.into()), (1, SeccompCmpOp::Eq, 0)];
        Calls::default().when(SYS_prctl, hiding).end_with(0)?;
        asked = asked.always(devices::NAMING_CALLS.iter().copied());
        asked = asked.when(SYS_ioctl, [(1, SeccompCmpOp::Eq, TIOCGPTPEER as i64)]);
        for &(call, place) in devices::OPENING_CALLS {
            asked = asked.when(call, [(place, SeccompCmpOp::MaskedEq(ACCESS_MODE as u64), O_RDWR.into())]);
        }
    }
    if shares_host || confinement.view.is_some() {
        asked = asked.always(metadata::CALLS.iter().copied());
    }
    if shares_host || confinement.view.is_some() || confinement.clock.is_some() {
        asked = asked.when(SYS_rt_sigaction, [(0, SeccompCmpOp::Eq, SIGCHLD.into())]);
    }
    if confinement.view.is_some() {
        asked = asked.always(view::calls());
        for command in view::LOCK_COMMANDS {
            asked = asked.when(SYS_fcntl, [(1, SeccompCmpOp::Eq, command.into())]);
        }
    }
    if shares_host && confinement.landlock_abi < ABI_WITH_SCOPES {
        asked = asked.always(SIGNAL_CALLS);
    }
    if confinement.trace {
        asked = asked.always(trace::calls());
    }
    // seccompiler has no action for notification, so a stand-in is compiled and then replaced.
    let unconditional = Vec::from_iter(asked.0.extract_if(.., |_, ways| ways.is_empty()).map(|(call, _)| call));
    let mut program = asked.compile(SeccompAction::Trace(0))?;
    for instruction in program.iter_mut().filter(|it| u32::from(it.code) == BPF_RET && it.k == SECCOMP_RET_TRACE) {
        instruction.k = SECCOMP_RET_USER_NOTIF;
    }
    sys::install_notifying_filter(&[notifying(&unconditional)?, program].concat())
}

/// The start of a program that asks about these calls. seccompiler takes five instructions for each, and the time that
/// the kernel takes to install a filter grows with its length. The other filters kill a caller of another architecture.
fn notifying(calls: &[c_long]) -> io::Result<BpfProgram> {
    let mut program = vec![instruction(BPF_LD | BPF_W | BPF_ABS, 0, 0, 0)];
    for (place, call) in calls.iter().enumerate() {
        let to_the_answer = u8::try_from(calls.len() - place).map_err(io::Error::other)?;
        program.push(instruction(BPF_JMP | BPF_JEQ | BPF_K, *call as u32, to_the_answer, 0));
    }
    program.extend([instruction(BPF_JMP | BPF_JA, 1, 0, 0), instruction(BPF_RET, SECCOMP_RET_USER_NOTIF, 0, 0)]);
    Ok(program)
}

fn about_time(mut calls: Calls) -> Calls {
    let is_unmarked = || (5, SeccompCmpOp::Ne, vdso::MARK.into());
    calls = calls.always(clock::STARTING_CALLS).always(clock::STATUS_CALLS.iter().copied());
    for id in clock::WALL_CLOCKS {
        calls = calls.when(SYS_clock_gettime, [(0, SeccompCmpOp::Eq, id.into()), is_unmarked()]);
    }
    for call in clock::READING_CALLS {
        calls = calls.when(*call, [is_unmarked()]);
    }
    for (call, place, flag) in clock::DEADLINE_CALLS {
        let is_absolute = (place, SeccompCmpOp::MaskedEq(flag as u64), flag.into());
        // The C library sets the flag on waits that have no deadline too.
        calls = match call {
            libc::SYS_futex => calls.when(call, [is_absolute, (3, SeccompCmpOp::Ne, 0)]),
            _ => calls.when(call, [is_absolute]),
        };
    }
    calls
}

/// What only namespaces would make harmless.
fn reaching_the_host(landlock_abi: u8) -> Calls {
    use SeccompCmpOp::{Eq, MaskedEq, Ne};
    const FS_IOC_FSSETXATTR: i64 = 0x401c_5820;
    let mut calls = Calls::default()
        .always(SHARED_IPC.iter().copied())
        .when(SYS_ioctl, [(1, Eq, FS_IOC_SETFLAGS as i64)])
        .when(SYS_ioctl, [(1, Eq, FS_IOC_FSSETXATTR)])
        .when(SYS_setpriority, [(0, Ne, PRIO_PROCESS.into())])
        .when(SYS_setpriority, [(1, Ne, 0)])
        .when(SYS_ioprio_set, [(0, Ne, 1)])
        .when(SYS_ioprio_set, [(1, Ne, 0)]);
    // These can cripple another process of the same user. 0 means the caller itself.
    for call in [SYS_prlimit64, SYS_sched_setaffinity, SYS_sched_setscheduler, SYS_sched_setparam, SYS_sched_setattr] {
        calls = calls.when(call, [(0, Ne, 0)]);
    }
    if landlock_abi < ABI_WITH_SCOPES {
        // Naming a descriptor's owner is a way to have it signalled.
        const F_SETOWN_EX: i64 = 15;
        const SET_OWNER_IOCTLS: [i64; 2] = [0x8901, 0x8902];
        calls = calls.always([SYS_pidfd_send_signal]);
        calls = calls.when(SYS_fcntl, [(1, Eq, F_SETOWN.into())]).when(SYS_fcntl, [(1, Eq, F_SETOWN_EX)]);
        calls = SET_OWNER_IOCTLS.into_iter().fold(calls, |calls, request| calls.when(SYS_ioctl, [(1, Eq, request)]));
    }
    if landlock_abi < ABI_WITH_TRUNCATE {
        // A file can be emptied by opening it only for reading. openat2 hides its flags.
        let empties = |place, mode: c_int| [(place, MaskedEq((ACCESS_MODE | O_TRUNC) as u64), (mode | O_TRUNC).into())];
        calls = calls.always([SYS_truncate, SYS_openat2]);
        for mode in [O_RDONLY, ACCESS_MODE] {
            calls = calls.when(SYS_openat, empties(2, mode));
            #[cfg(target_arch = "x86_64")]
            {
                calls = calls.when(SYS_open, empties(1, mode));
            }
        }
    }
    calls
}

fn newer_calls() -> BpfProgram {
    vec![
        instruction(BPF_LD | BPF_W | BPF_ABS, 0, 0, 0),
        instruction(BPF_JMP | BPF_JGT | BPF_K, NEWEST_CALL, 0, 1),
        instruction(BPF_RET, SECCOMP_RET_ERRNO | ENOSYS as u32, 0, 0),
        instruction(BPF_RET, SECCOMP_RET_ALLOW, 0, 0),
    ]
}

/// A comparison skips `jt` instructions if it holds, and `jf` if not.
fn instruction(code: u32, k: u32, jt: u8, jf: u8) -> sock_filter {
    sock_filter { code: code as u16, jt, jf, k }
}
