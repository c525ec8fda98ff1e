//! The agent through the real binary: what the model is sent, and guided mode on real files.

use assent::protocol::*;
use serde_json::json;

use crate::harness::*;

/// A model that gets the guided drive.
fn weak(script: impl IntoIterator<Item = Scripted>) -> Scene {
    let scene = Scene::new(script);
    scene.model.describe("capabilities", json!(["completion"]));
    scene.model.describe("details", json!({"parameter_size": "1.7B"}));
    scene
}

fn code(code: &str) -> Scripted {
    say(&format!("```python\n{code}\n```"))
}

#[test]
fn a_transcript_credits_the_model_with_its_own_replies_alone() {
    let scene = weak([code("print(2)")]);
    scene.ok(&["run", "-y", "Create two.py that shows the number two"]);
    let shown = scene.ok(&["threads", "show", scene.json(&["threads", "list"])[0]["id"].as_str().unwrap()]);
    assert!(shown.contains("create two.py") && shown.matches("tokens in").count() == 1, "{shown}");
}

#[test]
fn the_first_request_is_small() {
    let scene = Scene::new([]);
    scene.ok(&["run", "Say hello"]);
    let request = &scene.model.requests()[0];
    let bytes = request["messages"].to_string().len() + request["tools"].to_string().len();
    assert!(bytes <= 3200, "{bytes} bytes: {request}");
}

#[test]
fn instructions_and_named_code_are_attached_once() {
    let scene = Scene::new([]);
    scene.write("AGENTS.md", "\u{feff}Use tabs.\r\n");
    scene.write("src/cart.py", "def net_total():\n    return 1\n\n\ndef unrelated():\n    pass\n");
    scene.ok(&["run", "What is net_total?"]);
    scene.ok(&["run", "--continue", "And net_total again?"]);
    let sent = scene.model.requests()[1]["messages"].to_string();
    assert_eq!(["Use tabs.", "def net_total", "unrelated"].map(|text| sent.matches(text).count()), [1, 1, 0], "{sent}");
}

#[test]
fn nothing_out_of_reach_is_attached() {
    let scene = Scene::new([]);
    scene.write(scene.user.join("notes.md"), "SECRET");
    std::os::unix::fs::symlink(scene.user.join("notes.md"), scene.project.join("AGENTS.md")).unwrap();
    std::os::unix::fs::symlink(scene.user.join("notes.md"), scene.project.join("link.py")).unwrap();
    for drive in ["tools", "guided"] {
        scene.ok(&["run", "--drive", drive, "Explain link.py and ../user/notes.md"]);
    }
    assert!(!json!(scene.model.requests()).to_string().contains("SECRET"));
}

#[tokio::test]
async fn a_warm_up_sends_the_start_of_the_next_request() {
    let scene = Scene::new([]);
    scene.write("AGENTS.md", "Use tabs.");
    let mut person = scene.person(Flags::default()).await;
    let warm = TurnRequest::Warm { thread: Some(person.thread.clone()) };
    person.client.call::<()>(Request::Turn(warm)).await.unwrap();
    eventually("the model is warmed", || !scene.model.all_requests().is_empty());
    person.prompt("hello").await;
    person.ending().await;
    let [warm, real] = &scene.model.all_requests()[..] else { panic!("not two requests") };
    assert_eq!((&warm["tools"], &warm["messages"][0]), (&real["tools"], &real["messages"][0]));
    let [warm, real] = [warm, real].map(|request| request["messages"][1]["content"].as_str().unwrap());
    assert!(warm.contains("Use tabs.") && real.starts_with(warm));
}

#[tokio::test]
async fn compacting_keeps_the_users_words_and_the_models_notes() {
    let scene = Scene::new([say("A long answer."), say("THE NOTES")]);
    scene.ok(&["run", "THE QUESTION"]);
    let mut person = scene.person(Flags::default()).await;
    person.client.call::<()>(Request::Turn(TurnRequest::Compact { thread: person.thread.clone() })).await.unwrap();
    assert_eq!(person.ending().await, Ending::Done);
    scene.ok(&["run", "--continue", "go on"]);
    let heard = scene.model.last_heard();
    assert!(heard.contains("THE QUESTION") && heard.contains("THE NOTES") && !heard.contains("A long answer."));
}

#[test]
fn a_guided_edit_changes_only_its_own_bytes() {
    let scene = weak([code("def net_total():\n    return 2\n\ndef other():\n    return 9")]);
    let file = |value: &str| {
        [
            b"\xef\xbb\xbf# caf\xe9\r\ndef net_total():\r\n\treturn ",
            value.as_bytes(),
            b"\r\n\r\ndef other():\r\n\treturn 1",
        ]
        .concat()
    };
    scene.write("deep/down/cart.py", file("1"));
    scene.assent(&["run", "-y", "can net_total be 2?"]).expect(0).says("nobody asked for, to other");
    assert_eq!(std::fs::read(scene.project.join("deep/down/cart.py")).unwrap(), file("2"));
}

#[test]
fn a_guided_change_is_still_a_proposal() {
    let scene = weak([code("print('Hello')"), code("print('Hello')"), code("print('Bye')")]);
    scene.assent(&["run", "Create hello.py that prints Hello"]).expect(3);
    assert!(!scene.project.join("hello.py").exists());
    scene.ok(&["run", "-y", "Create hello.py that prints Hello"]);
    scene.ok(&["run", "-y", "--continue", "now have it say Bye"]);
    assert_eq!(scene.read("hello.py"), "print('Bye')\n");
}

#[tokio::test]
async fn a_reason_for_rejecting_a_guided_change_reaches_the_model() {
    let scene = weak([code("print('Hello')"), say("print('Bonjour')\n```")]);
    let mut person = scene.person(Flags::default()).await;
    person.prompt("Create hello.py").await;
    let (first, _) = person.proposal().await;
    person.decide(&first, Decision::Reject { reason: "in French".into() }).await.unwrap();
    let (second, _) = person.proposal().await;
    person.decide(&second, Decision::Approve(Review::default())).await.unwrap();
    assert_eq!((person.ending().await, scene.read("hello.py").as_str()), (Ending::Done, "print('Bonjour')\n"));
    assert!(scene.model.requests()[1]["messages"].to_string().contains("in French"));
}

#[test]
fn a_guided_turn_runs_the_check_and_takes_back_what_fails_it() {
    let scene = weak((1..=7).map(|value| code(&format!("def net_total():\n    return {value}"))));
    let before = "def net_total():\r\n    return 0\r\n";
    scene.write("cart.py", before);
    scene.write("check.sh", "grep -q 'return 8' cart.py || { echo 'cart.py:2: wrong'; exit 1; }");
    scene.assent(&["run", "-y", "sh check.sh fails"]).expect(4).says("No working change");
    assert_eq!(scene.read("cart.py"), before);
    scene.model.then([code("def net_total():\n    return 8")]);
    scene.assent(&["run", "-y", "sh check.sh fails"]).expect(0).says("The check passes");
}

#[tokio::test]
async fn the_users_own_command_is_not_asked_about_and_the_model_sees_its_output() {
    let scene = Scene::new([]);
    let mut person = scene.person(Flags::default()).await;
    let shell = TurnRequest::Shell { thread: person.thread.clone(), command: "echo $((6 * 7)) | tee out".into() };
    person.client.call::<()>(Request::Turn(shell)).await.unwrap();
    assert_eq!(person.ending().await, Ending::Done);
    scene.ok(&["run", "--continue", "What did it print?"]);
    assert!(scene.model.last_heard().contains("42"));
}

#[test]
fn a_large_model_without_tools_can_answer_with_a_new_file_but_not_overwrite_one() {
    let scene = Scene::new([code("print(1)"), say("Made."), code("print(2)")]);
    scene.model.describe("capabilities", json!(["completion"]));
    scene.ok(&["run", "-y", "Create one.py"]);
    scene.ok(&["run", "-y", "Explain one.py"]);
    assert_eq!(scene.read("one.py"), "print(1)\n");
}
