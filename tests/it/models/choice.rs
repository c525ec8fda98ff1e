//! Which server, model and key a request gets.

use std::os::unix::fs::PermissionsExt;

use assent::config::ProviderKind::{Anthropic, Ollama, OpenAi};
use assent::model::{Endpoint, Models};
use assent::protocol::Flags;
use serde_json::json;

use super::dialects::ANTHROPIC;
use super::stub::{Answer, Stub};
use super::{open, settings};
use crate::harness::{Scene, call, say};

fn endpoint(config: &str, provider: Option<&str>, url: Option<&str>, env: &[(&str, &str)]) -> anyhow::Result<Endpoint> {
    let flags = Flags { provider: provider.map(Into::into), base_url: url.map(Into::into), ..Flags::default() };
    Endpoint::chosen(&settings(config, flags, env))
}

#[test]
fn ollama_host_is_read_as_ollama_reads_it() {
    for (host, address) in [
        ("", "http://127.0.0.1:11434"),
        ("gpu", "http://gpu:11434"),
        (":9", "http://127.0.0.1:9"),
        ("0.0.0.0:9", "http://0.0.0.0:9"),
        ("::1", "http://[::1]:11434"),
        ("https://gpu/ollama/", "https://gpu/ollama"),
    ] {
        assert_eq!(endpoint("", None, None, &[("OLLAMA_HOST", host)]).unwrap().address(), address);
    }
}

#[test]
fn an_address_is_understood_however_much_of_it_is_given() {
    for (provider, url, kind, root) in [
        (None, "gpu:9", Ollama, "http://gpu:9/"),
        (None, "http://gpu:9/v1", OpenAi, "http://gpu:9/v1/"),
        (Some("ollama"), "http://gpu:9/v1/", Ollama, "http://gpu:9/"),
        (Some("OpenAI"), "http://gpu:9", OpenAi, "http://gpu:9/v1/"),
        (Some("llama.cpp"), "http://gpu:9/x/chat/completions", OpenAi, "http://gpu:9/x/"),
        (Some("anthropic"), "http://gpu:9/v1", Anthropic, "http://gpu:9/v1/"),
    ] {
        let endpoint = endpoint("", provider, Some(url), &[]).unwrap();
        assert_eq!((endpoint.kind, endpoint.url.as_str()), (kind, root));
    }
    assert!(endpoint("", Some("olama"), None, &[]).unwrap_err().to_string().contains("Use one of ollama,"));
}

#[test]
fn a_key_goes_only_to_its_own_provider() {
    let env = [("OPENAI_API_KEY", "open"), ("ANTHROPIC_API_KEY", "anth"), ("MY_BOX_API_KEY", "box"), ("K", "k\n")];
    let config = "providers:
      - {name: work, base_url: 'https://a/v1', api_key: '${K}'}
      - {name: my-box, base_url: 'http://b/v1'}
      - {name: claude, kind: anthropic}";
    let key =
        |config, provider, url| endpoint(config, provider, url, &env).unwrap().key.map(|key| key.reveal().to_owned());
    assert_eq!((key("", None, None), endpoint("", None, None, &env).unwrap().kind), (None, Ollama));
    assert_eq!(key("", Some("lmstudio"), None), None);
    assert_eq!(key("", None, Some("http://elsewhere/v1")), None);
    assert_eq!(key(config, None, Some("http://elsewhere/v1")), None);
    for (provider, expected) in [("openai", "open"), ("work", "k"), ("my-box", "box"), ("claude", "anth")] {
        assert_eq!(key(config, Some(provider), None).as_deref(), Some(expected));
    }
    assert!(endpoint(config, None, None, &[]).unwrap_err().to_string().contains("$K"));
}

#[test]
fn a_key_file_must_be_its_owners_alone() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "\u{feff}key\r\n").unwrap();
    let config = format!("providers: [{{name: openai, api_key_file: '{}'}}]", file.path().display());
    assert_eq!(endpoint(&config, None, None, &[]).unwrap().key.unwrap().reveal(), "key");
    std::fs::set_permissions(&file, PermissionsExt::from_mode(0o644)).unwrap();
    assert!(endpoint(&config, None, None, &[]).unwrap_err().to_string().contains("chmod 600"));
}

#[tokio::test]
async fn the_default_model_is_local_can_chat_and_is_looked_up_once() {
    let models = json!([
        {"name": "big:cloud"},
        {"name": "alias", "remote_host": "https://ollama.com"},
        {"name": "minilm", "details": {"family": "bert"}},
        {"name": "vectors"}, {"name": "plain"}, {"name": "caller"},
    ]);
    let can = |capabilities| ("/api/show", Answer::ok(json!({"capabilities": capabilities})));
    let tags = ("/api/tags", Answer::ok(json!({"models": models})));
    let stub =
        Stub::start([tags, can(vec!["embedding"]), can(vec!["completion"]), can(vec!["completion", "tools"])]).await;
    let (known, settings) = (Models::default(), settings("", Flags::default(), &[("OLLAMA_HOST", &stub.url)]));
    for _ in 0..2 {
        assert_eq!(known.resolve(&settings).await.unwrap().info().name, "caller");
    }
    assert_eq!(stub.seen("/").len(), 4);
    assert!(open("ollama", &stub.url, "model: 'big:cloud'").await.unwrap().info().remote);
}

#[tokio::test]
async fn a_missing_model_is_named_with_the_way_to_get_one() {
    let stub = Stub::start([
        ("/api/tags", Answer::ok(json!({"models": [{"name": "big:cloud"}]}))),
        ("/api/show", Answer::status(404, json!({"error": "model 'nope' not found"}))),
    ])
    .await;
    let error = async |fields| open("ollama", &stub.url, fields).await.err().unwrap().to_string();
    assert!(error("model: nope").await.contains("`assent setup --model nope`"));
    assert!(error("").await.contains("assent setup"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_thread_changes_provider_with_its_history_and_a_key_alone_changes_nothing() {
    let reply = [(ANTHROPIC.begun)()[..7].to_vec(), (ANTHROPIC.ended)(false)].concat();
    let cloud = Stub::start([(ANTHROPIC.chat, Answer::ok(ANTHROPIC.stream(&reply)))]).await;
    let mut scene = Scene::new([call("fs_list_dir", json!({"path": "."})), say("It is empty.")]);
    scene.env.extend([("ANTHROPIC_API_KEY".into(), "key".into()), ("ANTHROPIC_BASE_URL".into(), cloud.url.clone())]);
    scene.ok(&["run", "look around"]);
    assert!(cloud.seen("/").is_empty());
    assert_eq!(scene.ok(&["run", "--continue", "--provider", "anthropic", "--model", "m", "greet"]).trim(), "Hi 🦀");
    let messages = &cloud.seen(ANTHROPIC.chat)[0].body["messages"];
    assert_eq!(messages[1]["content"][0]["type"], "tool_use");
    assert_eq!(messages[2]["content"][0]["tool_use_id"], messages[1]["content"][0]["id"]);
    assert_eq!(messages[3]["content"][0]["text"], "It is empty.");
}
