//! The fleet's key: sealing messages with ChaCha20-Poly1305, and hiding the names in subjects.

use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, Engine};
use daylily_core::secret::Secret;
use ring::{
    aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey},
    rand::{SecureRandom, SystemRandom},
};

use crate::{ConnectorError, error::Result};

pub struct Key {
    sealing: LessSafeKey,
    naming: [u8; 32],
}

impl Key {
    /// Returns a new key, as the user keeps it.
    pub fn generate() -> Result<String> {
        Ok(BASE64_STANDARD.encode(random::<32>()?))
    }

    pub fn new(secret: &Secret) -> Result<Self> {
        let wrong = || ConnectorError("a fleet's key is 32 bytes in base64, as `daylily fleet init` prints it".into());
        let bytes = BASE64_STANDARD_NO_PAD.decode(secret.expose().trim_end_matches('='));
        let bytes = bytes.ok().filter(|bytes| bytes.len() == 32).ok_or_else(wrong)?;
        let sealing = UnboundKey::new(&CHACHA20_POLY1305, &blake3::derive_key("daylily fleet sealing 1", &bytes));
        let naming = blake3::derive_key("daylily fleet naming 1", &bytes);
        Ok(Self { sealing: LessSafeKey::new(sealing.map_err(|_| wrong())?), naming })
    }

    /// Returns a token for a subject, from which the name cannot be told without the key.
    pub(super) fn token(&self, name: &str) -> String {
        blake3::keyed_hash(&self.naming, name.as_bytes()).to_hex()[..20].to_owned()
    }

    /// It opens only under the same subject, so it cannot be passed off as another kind or sent to another machine.
    /// Nonces are random, which is safe for the first four billion messages.
    pub fn seal(&self, subject: &str, mut message: Vec<u8>) -> Result<Vec<u8>> {
        let nonce = random::<NONCE_LEN>()?;
        self.sealing
            .seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::from(subject), &mut message)
            .map_err(|_| ConnectorError("a message is too long to seal".into()))?;
        Ok([&nonce[..], &message].concat())
    }

    pub fn open(&self, subject: &str, sealed: &[u8]) -> Option<Vec<u8>> {
        let (nonce, rest) = sealed.split_first_chunk::<NONCE_LEN>()?;
        let mut message = rest.to_vec();
        let opened = self.sealing.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::from(subject), &mut message);
        let length = opened.ok()?.len();
        message.truncate(length);
        Some(message)
    }
}

fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    SystemRandom::new().fill(&mut bytes).map_err(|_| ConnectorError("the system gives no random numbers".into()))?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_opens_only_whole_with_its_key_and_under_its_subject() {
        let key = |text: &str| Key::new(&Secret::on_first_line(text).unwrap());
        let [ours, theirs] = [(); 2].map(|()| key(&Key::generate().unwrap()).unwrap());
        let sealed = ours.seal("a", b"approve".to_vec()).unwrap();
        assert_eq!(ours.open("a", &sealed).unwrap(), b"approve");
        assert_ne!(sealed, ours.seal("a", b"approve".to_vec()).unwrap());
        assert_eq!(
            [ours.open("b", &sealed), theirs.open("a", &sealed), ours.open("a", &sealed[1..])],
            [None, None, None]
        );
        assert!(key("c2hvcnQ=").is_err() && key("not base64").is_err());
    }
}
