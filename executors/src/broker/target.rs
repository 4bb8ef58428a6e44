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
    let reroute = |location: &str| target_of(address, location).map(|target| format!("{local}{target}"));
    let reroute_link = |link: &str| {
        let (before, location) = link.strip_suffix('>')?.rsplit_once('<')?;
        Some(format!("{before}<{}>", reroute(location)?))
    };
    match name {
        "location" => reroute(value),
        "link" => Some(value.split_inclusive('>').map(|link| reroute_link(link).unwrap_or(link.to_owned())).collect()),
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

    #[test]
    fn only_links_within_the_service_go_through_the_broker() {
        let address = "https://example.com/api".parse().unwrap();
        let links = "<https://example.com/api/2>; rel=next, <https://example.com/api2>, </api?page=9>; rel=last";
        let expected = "<local/2>; rel=next, <https://example.com/api2>, <local?page=9>; rel=last";
        assert_eq!(rerouted(&address, "local", "link", links).unwrap(), expected);
    }
}
