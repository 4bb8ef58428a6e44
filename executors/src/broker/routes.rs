//! Which grant a connection falls under.

use std::{
    cell::LazyCell,
    fs,
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
};

use daylily_core::{
    network::Endpoint,
    procedure::{Grants, Socket},
};

pub const LOCALHOST: &str = "localhost";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admission {
    Socket,
    Host,
    /// No grant names it.
    Stranger,
}

#[derive(Clone, Debug)]
pub struct Route {
    /// As its grant names it, or would.
    pub address: Endpoint,
    /// The address that the run connected to, unless that only stood for a name.
    pub ip: Option<IpAddr>,
    pub admission: Admission,
}

pub struct Routes(Vec<(Endpoint, Admission)>);

impl Routes {
    pub fn new(grants: &Grants) -> Self {
        let sockets = grants.sockets.iter().filter_map(|socket| match socket {
            Socket::Tcp { host, port } => Some((Endpoint::new(host, *port), Admission::Socket)),
            _ => None,
        });
        let hosts = grants.hosts.iter().flat_map(|entry| Endpoint::granted_by(entry));
        Self(sockets.chain(hosts.map(|address| (address, Admission::Host))).collect())
    }

    /// `asked` has the name that the run looked up, or else an address that it knew or found in `/etc/hosts`.
    pub fn find(&self, asked: &Endpoint) -> Route {
        let ip = asked.host.parse().ok();
        let names = LazyCell::new(|| match ip {
            Some(ip) => names_of(ip, &fs::read_to_string("/etc/hosts").unwrap_or_default()),
            None => spellings(&asked.host),
        });
        let is_it = |granted: &Endpoint| granted.port == asked.port && names.contains(&granted.host);
        match self.0.iter().find(|(granted, _)| is_it(granted)) {
            Some((granted, admission)) => Route { address: granted.clone(), ip, admission: *admission },
            None => Route { address: Endpoint::new(&names[0], asked.port), ip, admission: Admission::Stranger },
        }
    }

    /// One server may answer for many hosts, so a grant of one name must not be a way to ask for another.
    pub fn admits_name(&self, route: &Route, name: &str) -> bool {
        let named = Endpoint::new(name, route.address.port);
        route.ip.is_some()
            || spellings(&route.address.host).contains(&named.host)
            || self.find(&named).admission != Admission::Stranger
    }
}

pub fn is_localhost(ip: IpAddr) -> bool {
    ip.is_unspecified() || ip == Ipv4Addr::LOCALHOST || ip == Ipv6Addr::LOCALHOST
}

/// The best name comes first.
fn names_of(ip: IpAddr, hosts_file: &str) -> Vec<String> {
    let lines = hosts_file.lines().map(|line| line.split('#').next().unwrap_or_default().split_whitespace());
    let listed = lines.filter_map(|mut words| {
        let listed: IpAddr = words.next()?.parse().ok()?;
        (listed == ip || listed.is_loopback() && is_localhost(listed) && is_localhost(ip)).then_some(words)
    });
    let own = if is_localhost(ip) { &[LOCALHOST, "127.0.0.1", "::1"][..] } else { &[] };
    own.iter().copied().chain(listed.flatten()).map(str::to_lowercase).chain([ip.to_string()]).collect()
}

/// A resolver tries a short name with each of its search domains first, and the run's resolver knows every name.
fn spellings(name: &str) -> Vec<String> {
    let settings = fs::read_to_string("/etc/resolv.conf").unwrap_or_default().to_lowercase();
    let lists = settings.lines().filter_map(|line| line.strip_prefix("search").or(line.strip_prefix("domain")));
    let machine = rustix::system::uname().nodename().to_string_lossy().to_lowercase();
    let domains = lists.flat_map(str::split_whitespace).chain(machine.split_once('.').map(|(_, domain)| domain));
    let stems = domains.filter_map(|domain| name.strip_suffix(domain.trim_end_matches('.'))?.strip_suffix('.'));
    [name].into_iter().chain(stems).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_has_the_names_that_the_hosts_file_gives_it() {
        let file = "127.0.0.1 app.test\n0.0.0.0 ads.test\n192.0.2.7 NAS nas.lan # other\n# 192.0.2.7 old";
        assert_eq!(names_of([192, 0, 2, 7].into(), file), ["nas", "nas.lan", "192.0.2.7"]);
        assert_eq!(names_of(Ipv6Addr::LOCALHOST.into(), file), ["localhost", "127.0.0.1", "::1", "app.test", "::1"]);
    }
}
