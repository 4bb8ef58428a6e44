//! The name server of one specialist. It asks nobody: every name gets an address that stands for it, so a connection
//! to that address tells which name was meant, and a look-up carries nothing out.

use std::{collections::BTreeMap, net::Ipv4Addr};

/// 198.18.0.0/15 is set aside for tests of networks, and is never routed.
const FIRST: u32 = Ipv4Addr::new(198, 18, 0, 0).to_bits();
const ADDRESSES: u32 = 1 << 17;
const MAX_NAMES: usize = 10_000;

const HEADER: usize = 12;
const A: u16 = 1;
const AAAA: u16 = 28;
const NO_SUCH_NAME: u8 = 3;
const REFUSED: u8 = 5;

#[derive(Default)]
pub struct Resolver {
    /// Each with whether it has been connected to.
    names: BTreeMap<Ipv4Addr, (String, bool)>,
}

impl Resolver {
    /// Takes it that the name is now connected to.
    pub fn name_at(&mut self, address: Ipv4Addr) -> Option<&str> {
        let (name, is_used) = self.names.get_mut(&address)?;
        *is_used = true;
        Some(name)
    }

    /// The names whose addresses were wanted for something other than connecting.
    pub fn unused(self) -> impl Iterator<Item = String> {
        self.names.into_values().filter(|(_, is_used)| !is_used).map(|(name, _)| name)
    }

    /// `None` if it is no query.
    pub fn answer(&mut self, query: &[u8]) -> Option<Vec<u8>> {
        let (mut labels, mut rest) = (Vec::new(), query.get(HEADER..)?);
        while let (length @ 1.., after) = rest.split_first()? {
            let (label, after) = after.split_at_checked(usize::from(*length))?;
            labels.push(String::from_utf8_lossy(label).to_lowercase());
            rest = after;
        }
        let kind = u16::from_be_bytes(rest.get(1..5)?[..2].try_into().ok()?);
        let (question, name) = (&query[HEADER..query.len() - rest.len() + 5], labels.join("."));
        let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte));
        // A name that reads as an address would be taken for one.
        let is_host = is_plain && (1..254).contains(&name.len()) && name.parse::<Ipv4Addr>().is_err();
        let (code, address) = match kind {
            _ if !is_host || name.ends_with(".arpa") => (NO_SUCH_NAME, None),
            A => self.address_of(name).map_or((REFUSED, None), |address| (0, Some(address))),
            AAAA => (0, None),
            _ => (REFUSED, None),
        };
        // An answer with recursion, to the one question.
        let header = [query[0], query[1], 0x81, 0x80 | code, 0, 1, 0, address.is_some().into(), 0, 0, 0, 0];
        // A pointer to the question's name, the type and class, a minute to live, and the address's length.
        let record = [0xc0, HEADER as u8, 0, 1, 0, 1, 0, 0, 0, 60, 0, 4];
        let record = address.map(|address| [&record[..], &address.octets()].concat());
        Some([&header, question, &record.unwrap_or_default()].concat())
    }

    /// A name has the same address in every run, so that output which shows it can be compared.
    fn address_of(&mut self, name: String) -> Option<Ipv4Addr> {
        if name == "localhost" || name.ends_with(".localhost") {
            return Some(Ipv4Addr::LOCALHOST);
        }
        let start = u32::from_le_bytes(*blake3::hash(name.as_bytes()).as_bytes().first_chunk()?) % ADDRESSES;
        let mut candidates = (0..ADDRESSES).map(|step| Ipv4Addr::from_bits(FIRST + (start + step) % ADDRESSES));
        let address = candidates.find(|address| self.names.get(address).is_none_or(|(taken, _)| *taken == name))?;
        if self.names.len() < MAX_NAMES {
            self.names.entry(address).or_insert((name, false));
        }
        self.names.contains_key(&address).then_some(address)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_comes_back_from_its_address_and_a_cut_query_gets_no_answer() {
        let query = b"\xab\xcd\x01\0\0\x01\0\0\0\0\0\0\x03API\x04test\0\0\x01\0\x01";
        let mut resolver = Resolver::default();
        let answer = resolver.answer(query).unwrap();
        assert_eq!((&answer[..2], &answer[HEADER..query.len()]), (&query[..2], &query[HEADER..]));
        assert_eq!(resolver.name_at((*answer.last_chunk::<4>().unwrap()).into()), Some("api.test"));
        assert!((0..query.len()).all(|length| resolver.answer(&query[..length]).is_none()));
    }
}
