//! Carries requests to the server in order. It connects when there is something to ask, and again after a loss.

use std::any::Any;

use anyhow::{Result, anyhow};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender};

use crate::client::Client;
use crate::config::Paths;
use crate::protocol::{Answer, Context, Frame, Request};
use crate::tui::{Message, Ticket};

pub struct Question {
    pub ticket: Ticket,
    pub context: Context,
    pub request: Request,
}

pub type Inbox = UnboundedSender<Message>;

fn answer(ticket: Ticket, value: Result<Answer>) -> Message {
    Message::Answer(ticket, value.map(|value| Box::new(value) as Box<dyn Any + Send>))
}

/// Ends once the questions have ended and the last of them is answered.
pub async fn carry(paths: Paths, mut questions: UnboundedReceiver<Question>, inbox: Inbox) {
    let mut answers = tokio::task::JoinSet::new();
    while let Some(first) = questions.recv().await {
        let (mut client, mut frames) = match Client::connect(&paths, first.context.clone()).await {
            Ok(connected) => connected,
            Err(error) => {
                for question in std::iter::successors(Some(first), |_| questions.try_recv().ok()) {
                    inbox.send(answer(question.ticket, Err(anyhow!("{error:#}")))).ok();
                }
                continue;
            }
        };
        let mut next = Some(first);
        loop {
            if let Some(Question { ticket, context, request }) = next.take() {
                client.context = context;
                let (value, inbox) = (client.answer_to(request), inbox.clone());
                while answers.try_join_next().is_some() {}
                answers.spawn(async move { inbox.send(answer(ticket, value.await)).ok() });
            }
            tokio::select! {
                biased;
                frame = frames.recv() => match frame {
                    Some(frame) => _ = inbox.send(Message::Frame(frame.into())),
                    None => break,
                },
                question = questions.recv() => match question {
                    Some(question) => next = Some(question),
                    None => return drop(answers.join_all().await),
                },
            }
        }
        inbox.send(Message::Lost).ok();
    }
}

/// Asks on a connection of its own, so that all progress on it is this request's.
pub async fn follow(paths: Paths, Question { ticket, context, request }: Question, inbox: Inbox) {
    let value = async {
        let (client, mut frames) = Client::connect(&paths, context).await?;
        let mut value = std::pin::pin!(client.answer_to(request));
        loop {
            tokio::select! {
                biased;
                Some(Frame::Progress { progress, .. }) = frames.recv() => {
                    inbox.send(Message::Progress(ticket, progress)).ok();
                }
                value = &mut value => return value,
            }
        }
    };
    inbox.send(answer(ticket, value.await)).ok();
}
