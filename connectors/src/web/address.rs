//! Keeping a fetch away from this machine and its network, where being able to connect is often all the proof asked for.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use reqwest::Client;
use url::{Host, Url};

use super::{failed, host_of};
use crate::{
    error::{Result, refuse},
    http::client_with,
};

/// A client like [`crate::http::client`], which connects only to addresses that were checked. A second look-up
/// could give others.
pub async fn public_client(url: &Url) -> Result<Client> {
    let addresses: Vec<SocketAddr> = match url.host() {
        Some(Host::Ipv4(address)) => vec![(address, 0).into()],
        Some(Host::Ipv6(address)) => vec![(address, 0).into()],
        _ => tokio::net::lookup_host((host_of(url), 0)).await.map_err(|error| failed(url, &error))?.collect(),
    };
    if let Some(private) = addresses.iter().map(SocketAddr::ip).find(|&address| !is_public(address)) {
        refuse!("{} is on this machine or a private network ({private}), which was not granted", host_of(url));
    }
    pinned_client(url, &addresses)
}

pub(super) fn pinned_client(url: &Url, addresses: &[SocketAddr]) -> Result<Client> {
    client_with([url], |builder| builder.resolve_to_addrs(host_of(url), addresses))
}

fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    // This network, carriers' and VPNs' shared space, protocol assignments, benchmarks, and multicast and above.
    let is_special = matches!(
        address.octets(),
        [0, ..] | [100, 64..128, ..] | [192, 0, 0, _] | [198, 18 | 19, ..] | [224..=255, ..]
    );
    !(is_special || address.is_loopback() || address.is_private() || address.is_link_local())
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    match address.segments() {
        // An IPv4 address inside: mapped, translated by NAT64, or tunnelled by 6to4.
        [0, 0, 0, 0, 0, 0xffff, high, low] | [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            is_public_v4((u32::from(high) << 16 | u32::from(low)).into())
        }
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_global_addresses_are_public() {
        let private = "0.0.0.0 127.8.0.1 10.0.0.1 172.31.0.1 192.168.1.1 169.254.0.1 100.100.0.1 224.0.0.1 \
            255.255.255.255 :: ::1 fe80::1 fd00::1 ff02::1 ::ffff:10.0.0.1 64:ff9b::7f00:1 2002:c0a8:101::1";
        let public = "203.0.113.7 172.32.0.1 100.128.0.1 2001:db8::1 ::ffff:203.0.113.7 64:ff9b::cb00:7107";
        for (addresses, expected) in [(private, false), (public, true)] {
            for address in addresses.split(' ') {
                assert_eq!(is_public(address.parse().unwrap()), expected, "{address}");
            }
        }
    }
}
