//! Reaches a remote server over streamable HTTP.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result};
use reqwest_for_mcp::redirect::{Action, Attempt, Policy};
use reqwest_for_mcp::{Client, NoProxy, Proxy};
use rmcp::RoleClient;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, Transport};

use super::stdio::LARGEST_MESSAGE_BYTES;
use crate::model::http::{BAD_PROXY, Relay};

const MOST_REDIRECTS: usize = 10;

pub fn transport(
    url: &str,
    headers: &BTreeMap<String, String>,
    proxy: Option<&Relay>,
) -> Result<impl Transport<RoleClient> + use<>> {
    url::Url::parse(url).context("its `url` is not a URL")?;
    let header = |(name, value): (&String, &String)| {
        name.parse().ok().zip(value.parse().ok()).with_context(|| format!("its header {name} is not valid"))
    };
    let config = StreamableHttpClientTransportConfig::with_uri(url)
        .custom_headers(headers.iter().map(header).collect::<Result<HashMap<_, _>>>()?)
        .max_sse_event_size(LARGEST_MESSAGE_BYTES)
        .max_json_response_size(LARGEST_MESSAGE_BYTES);
    Ok(StreamableHttpClientTransport::with_client(client(proxy)?, config))
}

/// The library's own would take its proxy from the server's environment, even for an address on this machine.
fn client(proxy: Option<&Relay>) -> Result<Client> {
    // The library expects a provider for the whole process. Installing one fails only if that is done already.
    #[expect(deprecated, reason = "rustls prefers aws-lc, which takes more than a C compiler to build")]
    rustls::crypto::ring::default_provider().install_default().ok();
    // A connection whose last answer was not read to its end stalls when it is used again.
    let mut builder = Client::builder().pool_max_idle_per_host(0).redirect(Policy::custom(redirect)).no_proxy();
    if let Some(Relay { url, except }) = proxy {
        builder = builder.proxy(Proxy::all(url).context(BAD_PROXY)?.no_proxy(NoProxy::from_string(except)));
    }
    Ok(builder.build()?)
}

/// The headers hold keys, so they stay with their origin. Only these two statuses keep the request's body.
fn redirect(attempt: Attempt) -> Action {
    let is_same_origin = attempt.previous().iter().all(|earlier| earlier.origin() == attempt.url().origin());
    match attempt.status().as_u16() {
        307 | 308 if is_same_origin && attempt.previous().len() <= MOST_REDIRECTS => attempt.follow(),
        _ => attempt.stop(),
    }
}
