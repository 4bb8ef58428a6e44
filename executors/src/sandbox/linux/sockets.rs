//! Which sockets a specialist may make, and where its Unix sockets may lead: to its own processes, or to a grant.

use std::{
    ffi::OsStr,
    fs, io,
    os::{
        fd::{AsFd, OwnedFd},
        unix::{ffi::OsStrExt, fs::MetadataExt},
    },
    path::{Path, PathBuf},
};

use daylily_core::run::Feature;
use libc::*;
use rustix::{
    fs::{OFlags, fcntl_getfl, fcntl_setfl},
    io::Errno,
    net::{self, AddressFamily, SocketAddrUnix, SocketFlags, SocketType, netlink::SocketAddrNetlink, sockopt},
};

use super::{
    call::{Answer, Call, HERE, Name},
    datagrams::{Destination, Pairs},
};
use crate::{
    host::within,
    sandbox::{Confinement, Report},
    staging::{Handle, inside, metadata::changed_at, real_path},
};

pub const CALLS: [c_long; 4] = [SYS_socket, SYS_socketpair, SYS_bind, SYS_listen];

const MAX_NOTED: usize = 8;
/// Like its output, what a run writes there needs no grant.
const SYSTEM_LOG: &str = "/dev/log";

pub struct Sockets<'a> {
    confinement: &'a Confinement,
    used: Vec<PathBuf>,
    refused: Vec<PathBuf>,
    datagram_sockets: Pairs<Destination>,
    has_lost_datagrams: bool,
}

impl<'a> Sockets<'a> {
    pub fn new(confinement: &'a Confinement) -> Self {
        Self {
            confinement,
            used: Vec::new(),
            refused: Vec::new(),
            datagram_sockets: Pairs::new(),
            has_lost_datagrams: false,
        }
    }

    pub fn add_to(mut self, report: &mut Report) {
        self.forward();
        report.refused_features.extend(self.has_lost_datagrams.then_some(Feature::Datagrams));
        report.used_sockets = self.used.into_iter().map(Into::into).collect();
        report.refused_sockets = self.refused.into_iter().map(Into::into).collect();
    }

    /// Passes on the datagrams that have come. The supervisor comes by at least once a pulse.
    pub fn forward(&mut self) {
        self.datagram_sockets.receive(|_, destination, message| self.has_lost_datagrams |= !destination.send(message));
    }

    /// Answers one of the [`CALLS`], or says what the specialist is refused.
    pub fn answer(&mut self, call: &Call) -> Result<Answer, Feature> {
        match (call.number == SYS_socket, call.arguments.map(|argument| argument as c_int)) {
            (true, [AF_UNIX, kind, ..]) if kind & 0xf == SOCK_DGRAM => {
                Ok(Answer::Read(self.datagram_sockets.add(call, kind)))
            }
            _ => answer_plainly(call),
        }
    }

    /// `None` unless the caller connects to a Unix address.
    pub fn connect(&mut self, call: &Call) -> Option<Answer> {
        let name = read_name(call)?;
        let connected = match self.datagram_sockets.of(call) {
            Some(_) => self.connect_datagrams(call, &name),
            None => self.connect_stream(call, &name),
        };
        Some(connected.unwrap_or_else(|error| Answer::Done(Err(error))))
    }

    fn connect_stream(&mut self, call: &Call, name: &[u8]) -> io::Result<Answer> {
        let Some(own) = self.own_socket(call, path_in(name)) else { return connect(call, &self.target(call, name)?) };
        match connect(call, &Target::File(own))? {
            // Nothing listens on the stage's copy of a real socket.
            Answer::Done(Err(refusal)) if refusal.kind() == io::ErrorKind::ConnectionRefused => {
                match self.target(call, name) {
                    Err(error) if error.kind() == io::ErrorKind::NotFound => Err(refusal),
                    target => connect(call, &target?),
                }
            }
            answer => Ok(answer),
        }
    }

    fn connect_datagrams(&mut self, call: &Call, name: &[u8]) -> io::Result<Answer> {
        let destination = match path_in(name) == SYSTEM_LOG {
            true if self.confinement.writes_system_log => Destination::at(&SocketAddrUnix::new(SYSTEM_LOG)?)?,
            true => fs::metadata(SYSTEM_LOG).map(|_| Destination::Discarded)?,
            false => {
                let target = self.target(call, name)?;
                Destination::at(&target.address()?)?
            }
        };
        self.forward();
        *self.datagram_sockets.of(call).ok_or(Errno::BADF)? = destination;
        Ok(Answer::Done(Ok(())))
    }

    fn target(&mut self, call: &Call, name: &[u8]) -> io::Result<Target> {
        let confinement = self.confinement;
        let path = match name.split_first() {
            Some((0, name)) if has_own_network(call) => return Ok(Target::Abstract(name.to_vec())),
            Some((0, name)) => OsStr::from_bytes(&[b"@", name].concat()).into(),
            _ => {
                let path = fs::read_link(call.descriptor(HERE))?.join(path_in(name));
                real_path(&Path::new("/").join(path.strip_prefix(&confinement.mirror).unwrap_or(&path)))
            }
        };
        let is_allowed = within(&path, &confinement.sockets) && !within(&path, &confinement.closed_sockets);
        let target = match name.split_first() {
            Some((0, name)) => Target::Abstract(name.to_vec()),
            // Programs try sockets that are not there, and must hear that as they would outside.
            _ => Target::File(Handle::open_directly(&path)?),
        };
        let noted = if is_allowed { &mut self.used } else { &mut self.refused };
        // The C library does without its cache of accounts and names.
        if noted.len() < MAX_NOTED && !noted.contains(&path) && !path.ends_with("nscd/socket") {
            noted.push(path);
        }
        if is_allowed { Ok(target) } else { Err(Errno::ACCESS.into()) }
    }

    /// One that is in the stage itself has been made by the run, or is a copy.
    fn own_socket(&self, call: &Call, path: &Path) -> Option<Handle> {
        let mirror = Some(&self.confinement.mirror).filter(|_| path != "")?;
        let root = self.confinement.root.as_ref().map(|_| call.root()).transpose().ok()?;
        let held = call.open(&Name { folder: HERE, path: path.into(), follows_links: true }, root.as_ref()).ok()?;
        let seen = fs::read_link(&held.path).ok()?;
        let staged = if root.is_some() { inside(mirror, &seen) } else { mirror.join(seen.strip_prefix(mirror).ok()?) };
        // An overlay shows it on a device of its own.
        let identity = |handle: &Handle| handle.metadata().ok().map(|found| (found.ino(), changed_at(&found)));
        (identity(&Handle::open_directly(&staged).ok()?)? == identity(&held)?).then_some(held)
    }
}

enum Target {
    File(Handle),
    Abstract(Vec<u8>),
}

impl Target {
    /// It holds for as long as the target is kept.
    fn address(&self) -> Result<SocketAddrUnix, Errno> {
        match self {
            Self::File(handle) => SocketAddrUnix::new(&handle.path),
            Self::Abstract(name) => SocketAddrUnix::new_abstract_name(name),
        }
    }
}

/// Empty for an abstract name.
fn path_in(name: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(name.split(|byte| *byte == 0).next().unwrap_or_default()))
}

fn read_name(call: &Call) -> Option<Vec<u8>> {
    let mut raw = vec![0; (call.arguments[2] as u32 as usize).min(size_of::<sockaddr_un>())];
    call.read(call.arguments[1], &mut raw).ok()?;
    let (family, name) = raw.split_first_chunk()?;
    (c_int::from(u16::from_ne_bytes(*family)) == AF_UNIX).then(|| name.to_vec())
}

/// The supervisor must not wait for a server that is busy, so the caller does.
fn connect(call: &Call, target: &Target) -> io::Result<Answer> {
    let address = target.address()?;
    let socket = call.borrow_descriptor(call.arguments[0])?;
    let flags = fcntl_getfl(&socket)?;
    fcntl_setfl(&socket, flags | OFlags::NONBLOCK)?;
    let connected = net::connect(&socket, &address);
    fcntl_setfl(&socket, flags)?;
    Ok(match connected {
        Err(Errno::AGAIN) if !flags.contains(OFlags::NONBLOCK) => Answer::Later,
        _ => Answer::Done(connected.map_err(Into::into)),
    })
}

fn answer_plainly(call: &Call) -> Result<Answer, Feature> {
    let [domain, kind, protocol, ..] = call.arguments.map(|argument| argument as c_int);
    if [SYS_socket, SYS_socketpair].contains(&call.number) {
        // The higher bits of a socket's type are flags. A datagram can be sent to any address with no `connect`.
        return match (domain, kind & 0xf, protocol) {
            (AF_UNIX, SOCK_STREAM | SOCK_SEQPACKET, _)
            | (AF_INET | AF_INET6, SOCK_STREAM, 0 | IPPROTO_TCP)
            | (AF_NETLINK, _, NETLINK_ROUTE) => Ok(Answer::Proceed),
            _ => Err(Feature::Datagrams),
        };
    }
    let socket = match call.borrow_descriptor(call.arguments[0]) {
        Ok(socket) => socket,
        Err(error) => return Ok(Answer::Done(Err(error))),
    };
    let domain = sockopt::socket_domain(&socket).ok();
    let is_abstract = || {
        let address = net::getsockname(&socket).ok().and_then(|address| SocketAddrUnix::try_from(address).ok());
        address.is_none_or(|address| address.abstract_name().is_some())
    };
    match domain {
        Some(AddressFamily::NETLINK) if call.number == SYS_bind => Ok(Answer::Done(show_interfaces(call, &socket))),
        // Landlock decides where a socket may be made, and nobody can reach one that does not listen.
        Some(AddressFamily::UNIX) if call.number == SYS_bind => Ok(Answer::Proceed),
        _ if has_own_network(call) => Ok(Answer::Proceed),
        Some(AddressFamily::UNIX) if !is_abstract() => Ok(Answer::Done(net::listen(&socket, kind).map_err(Into::into))),
        _ => Err(Feature::Listening),
    }
}

/// The run's own network has only loopback, so it gets a socket that tells of the machine's. Changing anything through
/// that takes a capability, and the run has none.
fn show_interfaces(call: &Call, own: &OwnedFd) -> io::Result<()> {
    let socket = net::socket_with(AddressFamily::NETLINK, SocketType::RAW, SocketFlags::CLOEXEC, None)?;
    net::bind(&socket, &SocketAddrNetlink::new(0, 0))?;
    fcntl_setfl(&socket, fcntl_getfl(own)?)?;
    call.replace_descriptor(call.arguments[0] as u32, socket.as_fd(), OFlags::CLOEXEC)
}

pub fn has_own_network(call: &Call) -> bool {
    fs::read_link(call.proc("ns/net")).is_ok_and(|own| fs::read_link("/proc/self/ns/net").is_ok_and(|host| own != host))
}
