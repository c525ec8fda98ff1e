//! HTTP clients that are cheap to make and that take their proxy from the user's environment, not the server's.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result};
use reqwest::{ClientBuilder, NoProxy, Proxy};
use url::{Host, Url};

const CONNECT_PATIENCE: Duration = Duration::from_secs(10);
pub const BAD_PROXY: &str = "The proxy in the environment is not a URL. Correct or unset it";

/// A client for the server at `url`. Once connected it waits for as long as that takes.
///
/// Reading the system's certificates takes longer than a whole turn against a quick model, so an `http://` server's
/// client has none, and cannot follow a redirect to `https://`.
pub fn client(url: &Url, env: &BTreeMap<String, String>) -> Result<ClientBuilder> {
    let proxy = Relay::to(url, env);
    let builder = reqwest::Client::builder()
        .user_agent(concat!("assent/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_PATIENCE)
        .tls_built_in_root_certs(url.scheme() == "https" || proxy.is_some())
        .no_proxy();
    let Some(proxy) = proxy else { return Ok(builder) };
    Ok(builder.proxy(Proxy::all(&proxy.url).context(BAD_PROXY)?.no_proxy(NoProxy::from_string(&proxy.except))))
}

/// A proxy, and the hosts that are reached without it.
#[derive(Clone, serde::Serialize)]
pub struct Relay {
    pub url: String,
    pub except: String,
}

impl Relay {
    /// What is on this machine never goes through one.
    pub fn to(url: &Url, env: &BTreeMap<String, String>) -> Option<Self> {
        let variable = |name: &str| {
            [name.to_owned(), name.to_uppercase()]
                .iter()
                .find_map(|name| env.get(name).filter(|it| !it.is_empty()).cloned())
        };
        let proxy = variable(&format!("{}_proxy", url.scheme())).or_else(|| variable("all_proxy"));
        Some(Self { url: proxy.filter(|_| !is_local(url))?, except: variable("no_proxy").unwrap_or_default() })
    }
}

/// The part of an environment that [`client`] reads.
pub(super) fn proxy_variables(env: &BTreeMap<String, String>) -> BTreeMap<String, String> {
    let proxies = env.iter().filter(|(name, _)| name.to_lowercase().ends_with("_proxy"));
    proxies.map(|(name, value)| (name.clone(), value.clone())).collect()
}

/// Whether `url` is on this machine.
pub fn is_local(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.is_loopback() || address.is_unspecified(),
        None => false,
    }
}
