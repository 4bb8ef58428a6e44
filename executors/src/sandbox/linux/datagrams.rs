//! A specialist's Unix datagram sockets, by which programs write to the system's log.
//!
//! A real one can send to any address with no `connect`. So the specialist gets one end of a pair, which heeds no
//! address, and the supervisor passes its messages on to where it has been allowed to connect.

use std::{
    collections::HashMap,
    fs, io,
    os::{
        fd::{AsFd, OwnedFd},
        unix::fs::MetadataExt,
    },
};

use libc::c_int;
use rustix::{
    fs::{OFlags, fcntl_setfl, fstat},
    io::Errno,
    net::{self, AddressFamily, RecvFlags, SendFlags, SocketAddrUnix, SocketFlags, SocketType},
};

use super::call::Call;

const MAX_SOCKETS: usize = 128;
/// More than a pair's buffer holds, so that the last pass leaves none behind.
const MAX_MESSAGES_AT_ONCE: usize = 1024;
const MAX_MESSAGE_BYTES: usize = 64 << 10;

/// The supervisor's end of each pair, with something about it, by the inode of the specialist's.
pub struct Pairs<T>(HashMap<u64, (OwnedFd, T)>);

impl<T: Default> Pairs<T> {
    pub fn new() -> Self {
        Self(HashMap::new())
    }

    /// Answers a call of `socket` with the flags in `kind`.
    pub fn add(&mut self, call: &Call, kind: c_int) -> io::Result<usize> {
        if self.0.len() >= MAX_SOCKETS {
            return Err(Errno::NOBUFS.into());
        }
        let (theirs, ours) = net::socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)?;
        let flags = OFlags::from_bits_retain(kind as u32);
        fcntl_setfl(&theirs, flags & OFlags::NONBLOCK)?;
        self.0.insert(fstat(&theirs)?.st_ino, (ours, T::default()));
        call.add_descriptor(theirs.as_fd(), flags)
    }

    /// Of the socket that is the call's first argument, if that is one of these.
    pub fn of(&mut self, call: &Call) -> Option<&mut T> {
        let socket = fs::metadata(call.descriptor(call.arguments[0])).ok()?;
        self.0.get_mut(&socket.ino()).map(|(_, about)| about)
    }

    /// Hands over the messages that have come, each with the end that can answer it.
    pub fn receive(&mut self, mut take: impl FnMut(&OwnedFd, &T, &[u8])) {
        self.0.retain(|_, (socket, about)| {
            let mut message = [0; MAX_MESSAGE_BYTES];
            for _ in 0..MAX_MESSAGES_AT_ONCE {
                match net::recv(&*socket, &mut message, RecvFlags::DONTWAIT) {
                    Ok((length @ 1.., _)) => take(socket, about, &message[..length]),
                    Err(Errno::AGAIN) => break,
                    _ => return false,
                }
            }
            true
        });
    }
}

/// Where a specialist's datagrams go.
#[derive(Default)]
pub enum Destination {
    #[default]
    Unconnected,
    /// The run is not a real one.
    Discarded,
    Socket(OwnedFd),
}

impl Destination {
    pub fn at(address: &SocketAddrUnix) -> io::Result<Self> {
        let socket = net::socket_with(AddressFamily::UNIX, SocketType::DGRAM, SocketFlags::CLOEXEC, None)?;
        // A reader that has fallen behind is waited for, but must not keep the supervisor from its limits for long.
        net::sockopt::set_socket_timeout(&socket, net::sockopt::Timeout::Send, Some(super::gauges::PULSE))?;
        net::connect(&socket, address)?;
        Ok(Self::Socket(socket))
    }

    /// Whether the message was dealt with as the specialist would expect.
    pub fn send(&self, message: &[u8]) -> bool {
        match self {
            Self::Unconnected => false,
            Self::Discarded => true,
            Self::Socket(socket) => net::send(socket, message, SendFlags::NOSIGNAL).is_ok(),
        }
    }
}
