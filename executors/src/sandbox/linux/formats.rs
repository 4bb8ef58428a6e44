//! What the kernel's tables and structures say.

use std::{
    ffi::OsString,
    net::{IpAddr, SocketAddr},
    os::unix::ffi::OsStringExt,
    path::PathBuf,
};

/// Of a table such as `/proc/self/mounts`.
pub fn mount_points_in(table: &[u8]) -> Vec<PathBuf> {
    let fields = table.split(|byte| *byte == b'\n').filter_map(|line| line.split(|byte| *byte == b' ').nth(1));
    fields.map(|field| OsString::from_vec(unescape(field)).into()).collect()
}

/// The kernel writes a space as `\040`, and so on.
fn unescape(field: &[u8]) -> Vec<u8> {
    let mut parts = field.split(|byte| *byte == b'\\');
    let mut bytes = parts.next().unwrap_or_default().to_vec();
    for (octal, rest) in parts.filter_map(|part| part.split_at_checked(3)) {
        bytes.push(octal.iter().fold(0, |byte, digit| byte << 3 | (digit & 7)));
        bytes.extend(rest);
    }
    bytes
}

/// The start of a `sockaddr`, if it is an internet address.
pub fn socket_address(raw: [u8; 24]) -> Option<SocketAddr> {
    let host = match i32::from(u16::from_ne_bytes([raw[0], raw[1]])) {
        libc::AF_INET => IpAddr::from(<[u8; 4]>::try_from(&raw[4..8]).ok()?),
        libc::AF_INET6 => IpAddr::from(<[u8; 16]>::try_from(&raw[8..]).ok()?).to_canonical(),
        _ => return None,
    };
    Some(SocketAddr::new(host, u16::from_be_bytes([raw[2], raw[3]])))
}

/// From `/proc/PID/stat`.
#[derive(Debug, PartialEq, Eq)]
pub struct ProcessStat {
    pub parent: u64,
    pub session: u64,
    /// In ticks, with that of the children that it has reaped.
    pub cpu: u64,
}

impl ProcessStat {
    pub fn parse(stat: &[u8]) -> Option<Self> {
        // The fields after the name, which may hold spaces and brackets, or be cut in the middle of a character.
        let stat = String::from_utf8_lossy(stat);
        let fields: Vec<u64> =
            stat.rsplit(')').next()?.split_whitespace().map(|field| field.parse().unwrap_or(0)).collect();
        let cpu = fields.get(11..15)?.iter().copied().fold(0, u64::saturating_add);
        Some(Self { parent: fields[1], session: fields[3], cpu })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_is_passed_over_and_times_that_overflow_stop_at_the_most() {
        let stat = [b"9 (a) caf\xc3) S 7 0 8 0 0 0 0 0 0 0 ", u64::MAX.to_string().as_bytes(), b" 1 0 0"].concat();
        assert_eq!(ProcessStat::parse(&stat), Some(ProcessStat { parent: 7, session: 8, cpu: u64::MAX }));
    }
}
