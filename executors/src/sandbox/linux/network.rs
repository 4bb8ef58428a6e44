//! A specialist's internet sockets. None of them reaches the machine's network.
//!
//! When one connects, the supervisor connects to the broker's gateway, says where the specialist wanted to go, and puts
//! that connection in the socket's place. A UDP socket is from the start one end of a pair, with the resolver at the other.

use std::{
    collections::{BTreeSet, HashMap},
    fs,
    io::{self, ErrorKind, Read, Write},
    net::{IpAddr, Ipv4Addr, SocketAddr, TcpStream},
    os::fd::AsFd,
    path::Path,
    time::Duration,
};

use daylily_core::{network::Endpoint, run::Feature};
use libc::*;
use rustix::{
    fs::{OFlags, fcntl_getfl, fcntl_setfl},
    io::Errno,
    net::{
        self, AddressFamily, SendFlags, SocketFlags, SocketType,
        sockopt::{self, Timeout},
    },
};

use super::{
    call::{Answer, Call},
    datagrams::Pairs,
    formats::socket_address,
    gauges::PULSE,
    resolver::Resolver,
    tree,
};
use crate::sandbox::{Confinement, Introduction, Report};

/// The C library gives up on a name server's socket that does not take these options.
pub const ERROR_OPTIONS: [(c_int, c_int); 2] = [(SOL_IP, IP_RECVERR), (SOL_IPV6, IPV6_RECVERR)];

const DNS_PORT: u16 = 53;
const MAX_NOTED: usize = 8;
const GATEWAY_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Internet<'a> {
    confinement: &'a Confinement,
    resolver: Resolver,
    datagram_sockets: Pairs<()>,
    /// The connections whose outcome the broker has yet to tell, by the thread that waits, with where it wants to go.
    waiting: HashMap<u32, (SocketAddr, TcpStream)>,
    own_ports: BTreeSet<u16>,
    has_refused_datagrams: bool,
}

impl<'a> Internet<'a> {
    pub fn new(confinement: &'a Confinement) -> Self {
        Self {
            confinement,
            resolver: Resolver::default(),
            datagram_sockets: Pairs::new(),
            waiting: HashMap::new(),
            own_ports: BTreeSet::new(),
            has_refused_datagrams: false,
        }
    }

    pub fn add_to(self, report: &mut Report) {
        let machine = rustix::system::uname().nodename().to_string_lossy().to_lowercase();
        let is_own = |name: &String| name.split('.').next() == machine.split('.').next();
        report.unused_names = self.resolver.unused().filter(|name| !is_own(name)).take(MAX_NOTED).collect();
        report.own_ports = self.own_ports;
        report.refused_features.extend(self.has_refused_datagrams.then_some(Feature::Datagrams));
    }

    /// Answers the queries that have come. The supervisor comes by at least once a pulse.
    pub fn resolve(&mut self) {
        self.datagram_sockets.receive(|socket, (), query| match self.resolver.answer(query) {
            Some(answer) => _ = net::send(socket, &answer, SendFlags::DONTWAIT | SendFlags::NOSIGNAL),
            None => self.has_refused_datagrams = true,
        });
    }

    /// `None` if the call has nothing to do with the internet.
    #[expect(non_upper_case_globals, reason = "libc's names for system calls")]
    pub fn answer(&mut self, call: &Call) -> Option<Answer> {
        let [domain, kind, protocol, ..] = call.arguments.map(|argument| argument as c_int);
        let answer = match (call.number, domain, kind & 0xf, protocol) {
            (SYS_socket, AF_INET | AF_INET6, SOCK_DGRAM, 0 | IPPROTO_UDP) => {
                Ok(Answer::Read(self.datagram_sockets.add(call, kind)))
            }
            (SYS_setsockopt, ..) => Ok(Answer::Done(Ok(()))),
            (SYS_connect, ..) => self.connect(call, read_address(call, 1)?),
            // No socket that the specialist can have heeds this address. It is only told that nothing would arrive.
            (SYS_sendto, ..) => match read_address(call, 4) {
                Some(address) if address.port() != DNS_PORT && self.datagram_sockets.of(call).is_some() => {
                    self.has_refused_datagrams = true;
                    Err(Errno::ACCESS.into())
                }
                _ => Ok(Answer::Proceed),
            },
            _ => return None,
        };
        Some(answer.unwrap_or_else(|error| Answer::Done(Err(error))))
    }

    fn connect(&mut self, call: &Call, address: SocketAddr) -> io::Result<Answer> {
        let is_local = address.ip().is_loopback() || address.ip().is_unspecified();
        if self.datagram_sockets.of(call).is_some() {
            // The C library sorts the addresses of `localhost` by trying them.
            self.has_refused_datagrams |= address.port() != DNS_PORT && !is_local;
            return if address.port() == DNS_PORT { Ok(Answer::Done(Ok(()))) } else { Err(Errno::ACCESS.into()) };
        }
        let has_own_network = self.confinement.root.is_some();
        if is_local && has_own_network && is_listened_on(call.proc(""), address.port()) {
            self.own_ports.insert(address.port());
            return connect_within(call, address).map(|()| Answer::Done(Ok(())));
        }
        let gateway = self.confinement.gateway.as_ref().ok_or(Errno::ACCESS)?;
        if gateway.services_port.map(on_loopback) == Some(address) {
            return hand_over(call, reach(address.port())?);
        }
        let mut stream = match self.waiting.remove(&call.thread()).filter(|(wanted, _)| *wanted == address) {
            Some((_, stream)) => stream,
            None => {
                let name = match address.ip() {
                    IpAddr::V4(ip) => self.resolver.name_at(ip).map(str::to_owned),
                    IpAddr::V6(_) => None,
                };
                let address = Endpoint::new(&name.unwrap_or_else(|| address.ip().to_string()), address.port());
                introduce(gateway.port, &Introduction { key: gateway.key.clone(), address })?
            }
        };
        let mut verdict = [0];
        match stream.read_exact(&mut verdict).map(|()| c_int::from(verdict[0])) {
            Ok(0) => hand_over(call, stream),
            // In its own network, that is what the specialist would hear of a server of its own that is not up yet.
            Ok(EACCES) if is_local && has_own_network => Err(Errno::CONNREFUSED.into()),
            Ok(error) => Err(io::Error::from_raw_os_error(error)),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                stream.set_nonblocking(true)?;
                self.waiting.insert(call.thread(), (address, stream));
                Ok(Answer::Later)
            }
            Err(_) => Err(Errno::CONNREFUSED.into()),
        }
    }
}

fn on_loopback(port: u16) -> SocketAddr {
    (Ipv4Addr::LOCALHOST, port).into()
}

/// Only a `connect` that has waited marks its socket as connected for good. Another could later be made to listen.
fn reach(port: u16) -> io::Result<TcpStream> {
    let socket = net::socket_with(AddressFamily::INET, SocketType::STREAM, SocketFlags::CLOEXEC, None)?;
    sockopt::set_socket_timeout(&socket, Timeout::Send, Some(GATEWAY_TIMEOUT))?;
    net::connect(&socket, &on_loopback(port)).map_err(|_| Errno::CONNREFUSED)?;
    sockopt::set_socket_timeout(&socket, Timeout::Send, None)?;
    Ok(socket.into())
}

fn introduce(port: u16, introduction: &Introduction) -> io::Result<TcpStream> {
    let (mut stream, json) = (reach(port)?, serde_json::to_vec(introduction)?);
    stream.write_all(&[&(json.len() as u16).to_be_bytes()[..], &json].concat())?;
    stream.set_read_timeout(Some(PULSE))?;
    Ok(stream)
}

fn hand_over(call: &Call, stream: TcpStream) -> io::Result<Answer> {
    let number = call.arguments[0] as u32;
    let info = fs::read_to_string(call.proc(format!("fdinfo/{number}")))?;
    let octal = tree::field(&info, "flags:").and_then(|octal| u32::from_str_radix(octal, 8).ok());
    let flags = OFlags::from_bits_retain(octal.ok_or(Errno::BADF)?);
    stream.set_nodelay(true)?;
    stream.set_read_timeout(None)?;
    stream.set_nonblocking(flags.contains(OFlags::NONBLOCK))?;
    Ok(Answer::Done(call.replace_descriptor(number, stream.as_fd(), flags)))
}

/// The socket belongs to the specialist's network, whoever connects it. One that was handed over is connected for good.
fn connect_within(call: &Call, address: SocketAddr) -> io::Result<()> {
    let socket = call.borrow_descriptor(call.arguments[0])?;
    let address = match (address.ip(), sockopt::socket_domain(&socket)?) {
        (IpAddr::V4(ip), AddressFamily::INET6) => (ip.to_ipv6_mapped(), address.port()).into(),
        _ => address,
    };
    let flags = fcntl_getfl(&socket)?;
    fcntl_setfl(&socket, flags | OFlags::NONBLOCK)?;
    // On loopback the first attempt is through at once, unless the server is busy, and the second tells how it went.
    let connected = match net::connect(&socket, &address) {
        Err(Errno::INPROGRESS) => net::connect(&socket, &address),
        connected => connected,
    };
    fcntl_setfl(&socket, flags)?;
    match connected {
        Err(Errno::ALREADY) => Ok(()),
        connected => Ok(connected?),
    }
}

/// In the network of the process whose folder in `/proc` this is.
pub fn is_listened_on(process: impl AsRef<Path>, port: u16) -> bool {
    const LISTENING: &str = "0A";
    let (port, tables) = (format!(":{port:04X}"), ["net/tcp", "net/tcp6"].map(|table| process.as_ref().join(table)));
    tables.iter().filter_map(|table| fs::read_to_string(table).ok()).any(|table| {
        let mut rows = table.lines().map(|row| row.split_whitespace().skip(1).take(3).collect::<Vec<_>>());
        rows.any(|row| matches!(row[..], [local, _, LISTENING] if local.ends_with(&port)))
    })
}

fn read_address(call: &Call, place: usize) -> Option<SocketAddr> {
    let mut raw = [0; 24];
    call.read(call.arguments[place], &mut raw).ok()?;
    socket_address(raw)
}
