//! The handle through which panes and flows reach the world, without doing any I/O themselves.
//!
//! A flow is an `async fn` that asks the server, shows pop-ups and awaits both. Each wish becomes an [`Effect`] for
//! the edge to carry out. The app polls every flow after each message, so no runtime is involved.

use std::any::Any;
use std::cell::{Ref, RefCell};
use std::collections::HashMap;
use std::future::poll_fn;
use std::path::PathBuf;
use std::rc::{Rc, Weak};
use std::task::Poll;
use std::time::Instant;

use anyhow::{Result, anyhow};
use futures_util::future::LocalBoxFuture;
use serde::de::DeserializeOwned;

use super::App;
use super::layer::{Layer, Popup, Stacked};
use super::look::Role;
use super::widgets::Document;
use crate::config::Paths;
use crate::protocol::{Context, Flags, ModelInfo, Progress, Request, Session, ThreadId};

/// An error that ends a flow is shown to the user.
pub type Flow = LocalBoxFuture<'static, Result<()>>;
/// Ties an answer to the effect that asked for it.
pub type Ticket = u64;
pub type Answer = Result<Box<dyn Any + Send>>;

pub enum Effect {
    /// Answered with an `Answer`, and on the way with progress if `followed`.
    Ask {
        ticket: Ticket,
        request: Box<Request>,
        flags: Box<Flags>,
        followed: bool,
    },
    /// File work, to be done off the screen's thread.
    Work {
        ticket: Ticket,
        work: Box<dyn FnOnce() -> Answer + Send>,
    },
    /// Answered with the `String` that the user's editor saved.
    Edit {
        ticket: Ticket,
        name: String,
        text: String,
    },
    Copy(String),
    Notify(String),
    Repaint,
    Suspend,
    Quit,
}

/// What is known about this session.
pub struct Facts {
    pub paths: Paths,
    /// Its flags go with every request.
    pub context: Context,
    /// Empty until the server has answered.
    pub session: Session,
    pub model: Option<ModelInfo>,
    /// `None` until the first prompt.
    pub thread: Option<ThreadId>,
    /// Nothing of this session is to be kept.
    pub ephemeral: bool,
    /// When the latest message came.
    pub now: Instant,
}

impl Facts {
    pub fn new(paths: Paths, context: Context, now: Instant) -> Self {
        Self { paths, context, session: Session::default(), model: None, thread: None, ephemeral: false, now }
    }

    /// The server's word for it, or a good guess until that comes.
    pub fn workspace(&self) -> PathBuf {
        if self.session.workspace.as_os_str().is_empty() {
            self.context.flags.workspace.iter().fold(self.context.cwd.clone(), |cwd, named| cwd.join(named))
        } else {
            self.session.workspace.clone()
        }
    }
}

#[derive(Clone)]
pub struct Ui(pub(super) Rc<Shared>);

type Change = Box<dyn FnOnce(&mut App)>;

pub(super) struct Shared {
    pub facts: RefCell<Facts>,
    pub effects: RefCell<Vec<Effect>>,
    pub layers: RefCell<Vec<Rc<dyn Stacked>>>,
    pub started: RefCell<Vec<Flow>>,
    pub changes: RefCell<Vec<Change>>,
    awaited: RefCell<(Ticket, HashMap<Ticket, Weak<Awaited>>)>,
}

#[derive(Default)]
struct Awaited {
    answer: RefCell<Option<Answer>>,
    progress: RefCell<Vec<Progress>>,
}

impl Ui {
    pub fn new(facts: Facts) -> Self {
        let (effects, layers, started, changes, awaited) = Default::default();
        Self(Rc::new(Shared { facts: facts.into(), effects, layers, started, changes, awaited }))
    }

    /// Do not hold this across an `await`.
    pub fn facts(&self) -> Ref<'_, Facts> {
        self.0.facts.borrow()
    }

    /// Sends the request at once. `T` is named on each [`Request`].
    pub fn ask<T: DeserializeOwned>(&self, request: Request) -> impl Future<Output = Result<T>> + use<T> {
        self.ask_as(self.facts().context.flags.clone(), request)
    }

    /// Asks under other flags than the session's.
    pub fn ask_as<T: DeserializeOwned>(
        &self,
        flags: Flags,
        request: Request,
    ) -> impl Future<Output = Result<T>> + use<T> {
        let awaited =
            self.expect(|ticket| Effect::Ask { ticket, request: request.into(), flags: flags.into(), followed: false });
        async move { awaited.parsed(|_| {}).await }
    }

    /// Asks, and passes on each report of progress until the answer comes.
    pub async fn follow<T: DeserializeOwned>(&self, request: Request, progress: impl FnMut(Progress)) -> Result<T> {
        let flags = self.facts().context.flags.clone().into();
        self.expect(|ticket| Effect::Ask { ticket, request: request.into(), flags, followed: true })
            .parsed(progress)
            .await
    }

    /// Runs file work off the screen's thread.
    pub async fn work<T: Send + 'static>(&self, work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
        let work = Box::new(|| Ok(Box::new(work()?) as Box<dyn Any + Send>));
        self.expect(|ticket| Effect::Work { ticket, work }).value(|_| {}).await
    }

    /// Opens `text` in the user's editor, in a file whose name ends like `name`.
    pub async fn edit(&self, name: &str, text: String) -> Result<String> {
        self.expect(|ticket| Effect::Edit { ticket, name: name.into(), text }).value(|_| {}).await
    }

    /// Opens a pop-up that stays until it is dropped or the user closes it.
    pub fn open<L: Layer>(&self, layer: L) -> Popup<L> {
        let popup = Popup::new(layer);
        self.0.layers.borrow_mut().push(popup.0.clone());
        popup
    }

    /// Opens a pop-up for one answer; `None` if the user closes it.
    pub async fn show<L: Layer>(&self, layer: L) -> Option<L::Event> {
        self.open(layer).next().await
    }

    /// Starts a flow of its own.
    pub fn spawn(&self, flow: impl AsyncFnOnce(Ui) -> Result<()> + 'static) {
        let ui = self.clone();
        self.0.started.borrow_mut().push(Box::pin(async move { flow(ui).await }));
    }

    /// A few words in the hint bar, until the next key.
    pub fn say(&self, text: impl Into<String>) {
        let text = text.into();
        self.change(|app| app.say(text));
    }

    /// A line in the conversation that stays, but is no part of the thread.
    pub fn note(&self, role: Role, text: impl Into<String>) {
        let text = text.into();
        self.change(move |app| app.note(role, text));
    }

    pub fn copy(&self, text: String) {
        self.say(format!("Copied {}", crate::text::counted(text.lines().count(), "line")));
        self.effect(Effect::Copy(text));
    }

    /// Adds text to the input, at the cursor.
    pub fn insert(&self, text: impl Into<String>) {
        let text = text.into();
        self.change(move |app| app.insert(&text));
    }

    /// Shows a document in the Diff pane, and goes there.
    pub fn display(&self, title: impl Into<String>, document: Document) {
        let title = title.into();
        self.change(|app| app.display(title, document));
    }

    /// Goes to the prompt of a turn, opening its thread if need be.
    pub fn go_to_turn(&self, thread: ThreadId, turn: u32) {
        self.change(move |app| app.open_thread(thread, Some(turn)));
    }

    /// Changes the flags of every later request, such as the identity, and brings the header up to date.
    pub fn set_flags(&self, change: impl FnOnce(&mut Flags)) {
        change(&mut self.0.facts.borrow_mut().context.flags);
        self.refresh();
    }

    /// Asks again for what the header shows, as after a change to the configuration.
    pub fn refresh(&self) {
        self.change(App::refresh);
    }

    pub(super) fn change(&self, change: impl FnOnce(&mut App) + 'static) {
        self.0.changes.borrow_mut().push(Box::new(change));
    }

    pub(super) fn effect(&self, effect: Effect) {
        self.0.effects.borrow_mut().push(effect);
    }

    pub(super) fn answered(&self, ticket: Ticket, answer: Answer) {
        if let Some(awaited) = self.0.awaited.borrow_mut().1.remove(&ticket).and_then(|awaited| awaited.upgrade()) {
            awaited.answer.replace(Some(answer));
        }
    }

    pub(super) fn progressed(&self, ticket: Ticket, progress: Progress) {
        if let Some(awaited) = self.0.awaited.borrow().1.get(&ticket).and_then(Weak::upgrade) {
            awaited.progress.borrow_mut().push(progress);
        }
    }

    fn expect(&self, effect: impl FnOnce(Ticket) -> Effect) -> Rc<Awaited> {
        let (last, all) = &mut *self.0.awaited.borrow_mut();
        let awaited = Rc::default();
        *last += 1;
        all.insert(*last, Rc::downgrade(&awaited));
        self.effect(effect(*last));
        awaited
    }
}

impl Awaited {
    async fn value<T: 'static>(&self, mut progress: impl FnMut(Progress)) -> Result<T> {
        let answer = poll_fn(|_| {
            self.progress.take().into_iter().for_each(&mut progress);
            self.answer.take().map_or(Poll::Pending, Poll::Ready)
        });
        answer.await?.downcast().map(|value| *value).map_err(|_| anyhow!("An answer was of the wrong type"))
    }

    async fn parsed<T: DeserializeOwned>(&self, progress: impl FnMut(Progress)) -> Result<T> {
        Ok(self.value::<crate::protocol::Answer>(progress).await?.parse()?)
    }
}
