//! Past a stated limit the refusal is quick and small, and the server lives on.

use assent::protocol::Event;
use serde_json::{Value, json};

use crate::harness::*;

/// For the client and the server each: far less memory than the inputs would take, and a minute of the processor.
const CAPS: &str = "ulimit -d 1000000; ulimit -t 60";

/// Four gigabytes with no line break, which take no room on disk.
fn huge(scene: &Scene, path: impl AsRef<std::path::Path>) {
    scene.write(&path, "");
    std::fs::File::options().write(true).open(scene.project.join(path)).unwrap().set_len(4 << 30).unwrap();
}

#[test]
fn huge_files_are_refused_by_name() {
    let scene = Scene::new([]);
    huge(&scene, "huge");
    scene.limited(CAPS, &["db", "init"]).expect(0);
    let server = scene.json(&["server", "status"])["pid"].take();
    for (arguments, refusal) in [
        (&["audit", "verify", "huge"][..], "huge line 1: it is over 256 MiB"),
        (&["audit", "blame", "huge:1"], "huge: it is over 16 MiB"),
        (&["run", "--mcp-config", "huge", "hi"], "it is over 16 MiB"),
        (&["memory", "import", "huge"], "100 MiB"),
    ] {
        scene.limited(CAPS, arguments).expect(1).says(refusal);
    }
    assert_eq!(scene.json(&["server", "status"])["pid"], server);

    huge(&scene, scene.home.join("config.yaml"));
    scene.limited(CAPS, &["run", "hi"]).expect(1).says("config.yaml: it is over 16 MiB");
    scene.configure("");
}

#[test]
fn deep_settings_are_refused() {
    let scene = Scene::new([]);
    let doubling = (1..60).map(|level| format!("a{level}: &a{level} [*a{0}, *a{0}]\n", level - 1));
    for yaml in [format!("ui: {}", "[".repeat(100_000)), format!("a0: &a0 x\n{}", String::from_iter(doubling))] {
        scene.configure(&yaml);
        scene.limited(CAPS, &["run", "hi"]).expect(1).says("config.yaml");
    }
    scene.configure("");
}

#[test]
fn calls_past_a_limit_are_refused_and_the_turn_goes_on() {
    let patch = |hunks| json!({"patch": format!("--- a/same\n+++ b/same\n{}", "@@\n-x\n+y\n".repeat(hunks))});
    let nested = format!("{}true{}", "echo $(".repeat(10_000), ")".repeat(10_000));
    let cases: [(&str, Value, &str); 6] = [
        ("shell_run", json!({"command": nested}), "nests too deeply"),
        ("shell_run", json!({"command": "x".repeat(200_000)}), "over 120 KiB"),
        ("fs_apply_patch", patch(20_000), "too many hunks"),
        ("fs_apply_patch", patch(2_000), "matches at line 1 and"),
        ("fs_edit_file", json!({"path": "huge", "old": "a", "new": "b"}), "files over 16 MiB"),
        ("fs_search", json!({"pattern": "x", "glob": "{".repeat(100_000)}), "The glob is not valid"),
    ];
    for (tool, arguments, refusal) in cases {
        let scene = Scene::new([call(tool, arguments)]);
        scene.write("same", "x\n".repeat(100_000));
        huge(&scene, "huge");
        let ran = scene.limited(CAPS, &["run", "-y", "go on"]);
        let told = scene.events().into_iter().find_map(|event| match event {
            Event::ToolFinished { outcome, .. } => Some(outcome.output),
            _ => None,
        });
        let told = told.unwrap_or_else(|| panic!("{refusal}: no call finished: {}", ran.stderr));
        assert!(told.contains(refusal) && told.len() < 1000, "{refusal:?} is not all of: {told:.1000}");
        ran.expect(0);
    }
}
