//! A request's target: the path and query below a service's address.

use daylily_core::config::ServiceUrl;
use url::Url;

/// What follows `base`, unless that only makes its last name longer.
pub fn after<'a>(base: &str, whole: &'a str) -> Option<&'a str> {
    whole.strip_prefix(base).filter(|target| target.is_empty() || target.starts_with(['/', '?']))
}

/// The address for a target, which `..` cannot take out of the service.
pub fn url_below(address: &ServiceUrl, target: &str) -> Option<Url> {
    Url::parse(&format!("{address}{target}")).ok().filter(|url| target_of(address, url.as_str()).is_some())
}

/// The reverse of [`url_below`]. `location` may be relative to the host.
fn target_of(address: &ServiceUrl, location: &str) -> Option<String> {
    let url = if location.starts_with('/') { address.url().join(location) } else { Url::parse(location) }.ok()?;
    after(&address.to_string(), url.as_str()).map(str::to_owned)
}

/// A header's new value, so that a redirect or next page within the service goes through the broker, at `local`.
pub fn rerouted(address: &ServiceUrl, local: &str, name: &str, value: &str) -> Option<String> {
    match name {
        "location" => target_of(address, value).map(|target| format!("{local}{target}")),
        "link" => Some(value.replace(&format!("<{address}"), &format!("<{local}"))),
        _ => None,
    }
}

/// The service's new address, if a redirect keeps the request's own path, as one to a log-in page does not.
pub fn moved_to(address: &ServiceUrl, target: &str, location: &str) -> Option<ServiceUrl> {
    let mut url = Url::parse(&format!("{address}{target}")).ok()?.join(location).ok()?;
    url.set_query(None);
    let own_path = target.split('?').next().unwrap_or_default();
    url.as_str().strip_suffix(own_path)?.parse().ok().filter(|to| to != address)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_cannot_leave_its_service() {
        let address = "https://example.com/api".parse().unwrap();
        assert_eq!(url_below(&address, "/a?b=1").unwrap().as_str(), "https://example.com/api/a?b=1");
        for target in ["/../admin", "/%2e%2e/admin", "/..\\admin", "/../api2"] {
            assert!(url_below(&address, target).is_none(), "{target}");
        }
    }
}
