//! Starting a fleet, and joining one.

use daylily_connectors::fleet::{Key, Link, Slot};
use daylily_core::{
    cancel::CancelToken,
    config::{
        Config, Fleet, SecretSource,
        edit::{Settings, with_fleet},
    },
    files::UserPath,
    fleet::MachineName,
    secret::Secret,
};
use url::Url;

use super::{GivenSecret, host_of, refused, usage};
use crate::{
    Home, Result,
    engine::{Summary, is_always_on},
    error::refuse,
};

/// How this machine is to reach the server, and what it is called there.
pub struct Membership {
    pub url: Url,
    pub machine: MachineName,
    pub always_on: Option<bool>,
    /// Each has its key in `config.toml`.
    pub files: Vec<(&'static str, UserPath)>,
}

/// Returns the key too, if it was made here.
pub fn start_fleet(home: &Home, membership: Membership, key: Option<SecretSource>) -> Result<(bool, Option<Secret>)> {
    let made =
        key.is_none().then(Key::generate).transpose().map_err(refused)?.and_then(|it| Secret::on_first_line(&it));
    let key = key
        .map(GivenSecret::Kept)
        .or(made.clone().map(GivenSecret::Typed))
        .ok_or_else(|| refused("there is no key"))?;
    let is_always_on = enter(home, membership, key, |link, fleet| {
        if link.has_fleet().map_err(refused)? {
            refuse!("{} has a fleet with this key already; use `daylily fleet join`", fleet.server());
        }
        link.make_streams().map_err(refused)
    })?;
    Ok((is_always_on, made))
}

/// Returns whether the machine counts as always on.
pub fn join_fleet(home: &Home, membership: Membership, key: GivenSecret) -> Result<bool> {
    enter(home, membership, key, |link, fleet| {
        if !link.has_fleet().map_err(refused)? {
            refuse!(
                "{} has no fleet with this key; check that it is the one that `daylily fleet init` printed",
                fleet.server()
            );
        }
        let (name, found) = (&fleet.machine, link.get(Slot::Summary, &fleet.machine).map_err(refused)?);
        if found.and_then(|it| serde_json::from_slice::<Summary>(&it).ok()).is_some_and(|it| it.state.is_some()) {
            refuse!(
                "the fleet has a machine named {name}; choose another name with --machine, or run `daylily fleet remove {name}` on a member"
            );
        }
        Ok(())
    })
}

fn enter(
    home: &Home,
    membership: Membership,
    key: GivenSecret,
    greet: impl FnOnce(&Link, &Fleet) -> Result<()>,
) -> Result<bool> {
    let (host, Membership { mut url, machine, always_on, files }) = (host_of(home)?, membership);
    if host.config.fleet.is_some() {
        refuse!("this machine is in a fleet already; to change that, first remove [fleet] from config.toml");
    }
    let settings = |url: &Url| {
        let settings = Settings::default().with("url", url.as_str()).with("machine", machine.as_str());
        files.iter().fold(settings, |settings, (key, path)| settings.with(key, path.as_str()))
    };
    // The key is handed to the link directly, so nothing is kept of an attempt that fails.
    let trial = with_fleet("", &settings(&url).with("secret_env", "UNUSED")).map_err(usage)?;
    let Some(mut fleet) = Config::parse("the new settings", trial.as_bytes())?.fleet else {
        refuse!("there are no settings")
    };
    let link = Link::open(&fleet, Key::new(&key.read(home)?).map_err(usage)?, &host, &CancelToken::default());
    greet(&link.map_err(refused)?, &fleet)?;

    fleet.always_on = always_on;
    let password = fleet.login().1.and_then(|password| Secret::on_first_line(&password));
    let _ = if url.password().is_some() { url.set_password(None) } else { url.set_username("") };
    let mut settings = settings(&url).with("always_on", is_always_on(&fleet)).with_secret(&key.keep(home, "fleet")?);
    if let Some(SecretSource::File(path)) = password.map(|it| GivenSecret::Typed(it).keep(home, "nats")).transpose()? {
        settings = settings.with_file_secret("password", &path);
    }
    home.edit_config(|text| with_fleet(text, &settings)).map(|()| is_always_on(&fleet))
}
