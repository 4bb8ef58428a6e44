use std::{
    ffi::CString,
    fs::File,
    io, mem,
    os::{
        fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd},
        unix::ffi::OsStrExt,
    },
    path::Path,
    ptr,
};

use rustix::{
    fs::{Mode, OFlags},
    process::Pid,
};

fn checked(result: impl Into<i64>) -> io::Result<i64> {
    let result = result.into();
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// Returns the child's id in the parent, and `None` in the child.
pub fn fork() -> io::Result<Option<Pid>> {
    // SAFETY: only the supervisor and its children call this, and they never start a thread.
    Ok(Pid::from_raw(checked(unsafe { libc::fork() })? as i32))
}

/// The same, but the child is PID 1 of a new set of namespaces.
pub fn fork_into_namespaces() -> io::Result<Option<Pid>> {
    use libc::{CLONE_NEWIPC, CLONE_NEWNET, CLONE_NEWNS, CLONE_NEWPID, CLONE_NEWUSER, SIGCHLD};
    let flags = (CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWNET | SIGCHLD) as libc::c_ulong;
    // SAFETY: without a stack this is a fork, and no other thread can hold a lock. The C library keeps the parent's
    // thread id, which matters only to threads. It has the right one again after the child's own `fork`.
    Ok(Pid::from_raw(
        checked(unsafe { libc::syscall(libc::SYS_clone, flags, 0_usize, 0_usize, 0_usize, 0_usize) })? as i32
    ))
}

/// Runs `child` in a new process that borrows the caller's memory, which spares making and unmaking a copy of it. The
/// caller waits until the child has called `exec`. If `child` returns, its process exits with status 1.
pub fn vfork(mut child: &dyn Fn()) -> io::Result<Pid> {
    extern "C" fn enter(child: *mut libc::c_void) -> libc::c_int {
        // SAFETY: it points to the argument of `vfork`, which is suspended.
        unsafe { (*child.cast::<&dyn Fn()>())() };
        1
    }
    let mut stack = Vec::<u128>::with_capacity(1 << 16);
    let top = stack.spare_capacity_mut().as_mut_ptr_range().end;
    let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
    // SAFETY: the child has an aligned stack of its own, and the caller has one thread, so only one of the two runs.
    let child = checked(unsafe { libc::clone(enter, top.cast(), flags, (&raw mut child).cast()) })?;
    Pid::from_raw(child as i32).ok_or_else(|| io::ErrorKind::InvalidData.into())
}

/// A new network namespace has a loopback interface, which is down.
pub fn start_loopback() -> io::Result<()> {
    let socket = rustix::net::socket(rustix::net::AddressFamily::INET, rustix::net::SocketType::DGRAM, None)?;
    // SAFETY: it is plain integers.
    let mut request: libc::ifreq = unsafe { mem::zeroed() };
    request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
    request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
    // SAFETY: the request reads one `ifreq`.
    checked(unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request) }).map(drop)
}

/// Keeps any descriptor that the engine inherited from reaching a script.
pub fn close_descriptors_on_exec() -> io::Result<()> {
    // SAFETY: it takes no pointer, and closes nothing now.
    checked(unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) }).map(drop)
}

/// 0 where Landlock is missing or off.
pub fn landlock_abi() -> u8 {
    const VERSION: u32 = 1;
    // SAFETY: with this flag the kernel reads no memory.
    let version = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, ptr::null::<u8>(), 0, VERSION) };
    version.clamp(0, u8::MAX.into()) as u8
}

pub fn make_read_only_recursively(mount: &Path) -> io::Result<()> {
    let path = CString::new(mount.as_os_str().as_bytes())?;
    let attributes = libc::mount_attr { attr_set: libc::MOUNT_ATTR_RDONLY, attr_clr: 0, propagation: 0, userns_fd: 0 };
    let (flags, size) = (libc::AT_RECURSIVE, size_of_val(&attributes));
    // SAFETY: both pointers outlive the call, and `size` is that of `attributes`.
    checked(unsafe { libc::syscall(libc::SYS_mount_setattr, libc::AT_FDCWD, path.as_ptr(), flags, &attributes, size) })
        .map(drop)
}

/// Whether any process has the file open for writing: the kernel grants a read lease only if none has. Where it
/// cannot tell (another user's file, a network mount), the answer is no.
pub fn is_open_for_writing(path: &Path) -> bool {
    const F_SETSIG: i32 = 10;
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let Ok(file) = rustix::fs::open(path, flags, Mode::empty()).map(File::from) else { return false };
    if !rustix::fs::fstatfs(&file).is_ok_and(|found| !matches!(found.f_type as u32, 0x6969 | 0xFF53_4D42 | 0xFE53_4D42))
    {
        return false; // NFS and SMB refuse leases in the same words.
    }
    // SAFETY: these take no pointer. A writer that arrives during the lease raises a signal, so that is first set to
    // one that is ignored. The lease is given back at once.
    unsafe {
        libc::fcntl(file.as_raw_fd(), F_SETSIG, libc::SIGURG);
        let lease = checked(libc::fcntl(file.as_raw_fd(), libc::F_SETLEASE, libc::F_RDLCK));
        libc::fcntl(file.as_raw_fd(), libc::F_SETLEASE, libc::F_UNLCK);
        lease.is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
    }
}

/// Takes a lock of `fcntl`'s sort that belongs to the open file, without waiting. It is always a shared one, which
/// keeps writers out and needs no file that is open for writing. `is_exclusive` asks that nobody else has any.
pub fn lock_range(file: &File, (l_start, l_len): (i64, i64), is_exclusive: bool) -> io::Result<()> {
    let lock =
        |kind: i32| libc::flock { l_type: kind as i16, l_whence: libc::SEEK_SET as i16, l_start, l_len, l_pid: 0 };
    let mut other = lock(if is_exclusive { libc::F_WRLCK } else { libc::F_RDLCK });
    // SAFETY: it reads and writes one `flock`.
    checked(unsafe { libc::fcntl(file.as_raw_fd(), libc::F_OFD_GETLK, &mut other) })?;
    if i32::from(other.l_type) != libc::F_UNLCK {
        return Err(io::ErrorKind::WouldBlock.into());
    }
    // SAFETY: it reads one `flock`.
    checked(unsafe { libc::fcntl(file.as_raw_fd(), libc::F_OFD_SETLK, &lock(libc::F_RDLCK)) }).map(drop)
}

/// Fills `buffer` with the next entries as the kernel writes them, and returns their length.
pub fn read_folder(folder: &OwnedFd, buffer: &mut [u8]) -> io::Result<usize> {
    // SAFETY: the kernel writes only to `buffer`.
    Ok(checked(unsafe { libc::syscall(libc::SYS_getdents64, folder.as_raw_fd(), buffer.as_mut_ptr(), buffer.len()) })?
        as usize)
}

/// Returns how much could be read.
pub fn read_memory(thread: u32, address: u64, buffer: &mut [u8]) -> io::Result<usize> {
    let here = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
    let there = libc::iovec { iov_base: address as *mut _, iov_len: buffer.len() };
    // SAFETY: in this process, the kernel writes only to `buffer`.
    Ok(checked(unsafe { libc::process_vm_readv(thread as i32, &here, 1, &there, 1, 0) } as i64)? as usize)
}

/// `value` must be one of the kernel's own structures, which have no hidden padding.
pub fn write_memory<T: ?Sized>(thread: u32, address: u64, value: &T) -> io::Result<()> {
    let here = libc::iovec { iov_base: ptr::from_ref(value).cast_mut().cast(), iov_len: size_of_val(value) };
    let there = libc::iovec { iov_base: address as *mut _, iov_len: size_of_val(value) };
    // SAFETY: in this process, the kernel only reads `value`.
    let written = checked(unsafe { libc::process_vm_writev(thread as i32, &here, 1, &there, 1, 0) } as i64)?;
    if written as usize == size_of_val(value) { Ok(()) } else { Err(io::Error::from_raw_os_error(libc::EFAULT)) }
}

/// Installs a seccomp filter whose notifications arrive on the returned descriptor.
pub fn install_notifying_filter(program: &[seccompiler::sock_filter]) -> io::Result<OwnedFd> {
    let program = libc::sock_fprog { len: program.len() as u16, filter: program.as_ptr().cast_mut().cast() };
    let install = |flags: libc::c_ulong| {
        let flags = flags | libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
        // SAFETY: both `sock_filter` types have the kernel's layout, and the kernel only reads the program.
        checked(unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program) })
    };
    // From Linux 5.19, a signal need not interrupt a call that the supervisor is making for its caller.
    let listener = install(libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV).or_else(|_| install(0))?;
    // SAFETY: the descriptor is new, so nothing else owns it.
    Ok(unsafe { OwnedFd::from_raw_fd(listener as i32) })
}

/// The supervisor's end of seccomp notification.
pub struct Listener(pub OwnedFd);

impl Listener {
    pub fn new(descriptor: OwnedFd) -> Self {
        const SYNC_WAKE_UP: u64 = 1;
        // SAFETY: it takes no pointer. From Linux 6.6 it has the two sides take turns on one core, which is quicker.
        unsafe { libc::ioctl(descriptor.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SYNC_WAKE_UP) };
        Self(descriptor)
    }

    /// Whether the caller is still waiting for its answer.
    pub fn is_pending(&self, id: u64) -> bool {
        // SAFETY: the request reads one id.
        unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &id) == 0 }
    }

    pub fn receive(&self) -> io::Result<libc::seccomp_notif> {
        // SAFETY: it is plain integers, and the kernel wants them zeroed.
        let mut notification: libc::seccomp_notif = unsafe { mem::zeroed() };
        // SAFETY: the request writes one `seccomp_notif`.
        checked(unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut notification) })?;
        Ok(notification)
    }

    pub fn respond(&self, mut response: libc::seccomp_notif_resp) -> io::Result<()> {
        // SAFETY: the request reads one `seccomp_notif_resp`.
        checked(unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response) }).map(drop)
    }

    /// Gives `source` to the caller, as its descriptor `number` or else as a new one, and returns the number.
    pub fn give(&self, id: u64, number: Option<u32>, source: BorrowedFd<'_>, flags: OFlags) -> io::Result<usize> {
        let request = libc::seccomp_notif_addfd {
            id,
            flags: number.map_or(0, |_| libc::SECCOMP_ADDFD_FLAG_SETFD as u32),
            srcfd: source.as_raw_fd() as u32,
            newfd: number.unwrap_or(0),
            newfd_flags: (flags & OFlags::CLOEXEC).bits(),
        };
        // SAFETY: the request reads one `seccomp_notif_addfd`.
        Ok(checked(unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ADDFD, &request) })? as usize)
    }
}
