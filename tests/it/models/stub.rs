//! An HTTP server that sends exactly the bytes it is given, for any provider's dialect.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Notify;

#[derive(Clone)]
pub struct Answer {
    status: u16,
    headers: String,
    body: Vec<u8>,
    length: Option<usize>,
    compute: Option<fn(&Value) -> Value>,
    /// The connection stays open until the client closes it.
    hangs: bool,
}

impl Answer {
    pub fn ok(body: impl ToString) -> Self {
        Self::status(200, body)
    }

    pub fn status(status: u16, body: impl ToString) -> Self {
        Self {
            status,
            headers: String::new(),
            body: body.to_string().into_bytes(),
            length: None,
            compute: None,
            hangs: false,
        }
    }

    /// Its body is worked out from the request's.
    pub fn computed(compute: fn(&Value) -> Value) -> Self {
        Self { compute: Some(compute), ..Self::ok("") }
    }

    pub fn header(self, line: &str) -> Self {
        Self { headers: format!("{line}\r\n"), ..self }
    }

    /// Announces `length` bytes, whether or not its body has that many.
    pub fn of_length(self, length: usize) -> Self {
        Self { length: Some(length), ..self }
    }

    pub fn hanging(self) -> Self {
        Self { hangs: true, ..self }
    }
}

#[derive(Debug, Clone)]
pub struct Seen {
    pub path: String,
    pub head: String,
    pub body: Value,
}

#[derive(Clone)]
pub struct Stub {
    pub url: String,
    pub hung_up: Arc<Notify>,
    stopped: Arc<Notify>,
    script: Arc<Mutex<Vec<(&'static str, Answer)>>>,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Stub {
    /// A path's answers are given in order, and its last one for ever. Any other path is not found.
    pub async fn start(script: impl IntoIterator<Item = (&'static str, Answer)>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let stub = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            hung_up: Arc::default(),
            stopped: Arc::default(),
            script: Arc::new(Mutex::new(script.into_iter().collect())),
            seen: Arc::default(),
        };
        let serving = stub.clone();
        tokio::spawn(async move {
            loop {
                tokio::select! {
                    Ok((connection, _)) = listener.accept() => drop(tokio::spawn(serving.clone().serve(connection))),
                    () = serving.stopped.notified() => return,
                }
            }
        });
        stub
    }

    pub fn stop(&self) {
        self.stopped.notify_one();
    }

    pub fn seen(&self, path: &str) -> Vec<Seen> {
        self.seen.lock().iter().filter(|seen| seen.path.starts_with(path)).cloned().collect()
    }

    async fn serve(self, connection: TcpStream) -> std::io::Result<()> {
        let (mut connection, mut head) = (BufReader::new(connection), String::new());
        while connection.read_line(&mut head).await? > 2 {}
        let Some(path) = head.split([' ', '?']).nth(1).map(String::from) else { return Ok(()) };
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let mut body = vec![0; length.unwrap_or(0)];
        connection.read_exact(&mut body).await?;
        // Closing on an upload that was not read to its end would reset the connection.
        while head.contains("transfer-encoding: chunked") && !body.ends_with(b"0\r\n\r\n") {
            body.push(connection.read_u8().await?);
        }
        let Answer { status, headers, body: fixed, length, compute, hangs } = self.next(&path);
        let asked = serde_json::from_slice(&body).unwrap_or_default();
        let body = compute.map_or(fixed, |compute| compute(&asked).to_string().into_bytes());
        self.seen.lock().push(Seen { path, head, body: asked });
        if let Some(length) = length {
            let head = format!("HTTP/1.1 {status} X\r\n{headers}connection: close\r\ncontent-length: {length}\r\n\r\n");
            return connection.write_all(&[head.into_bytes(), body].concat()).await;
        }
        let mut bytes =
            format!("HTTP/1.1 {status} X\r\n{headers}connection: close\r\ntransfer-encoding: chunked\r\n\r\n")
                .into_bytes();
        // Chunks of three bytes split every line, and every character that is longer.
        for chunk in body.chunks(3) {
            bytes.extend([format!("{}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat());
        }
        connection.write_all(&bytes).await?;
        if hangs {
            connection.read_u8().await.ok();
            self.hung_up.notify_one();
        }
        connection.write_all(b"0\r\n\r\n").await
    }

    fn next(&self, path: &str) -> Answer {
        let mut script = self.script.lock();
        let places: Vec<_> = (0..script.len()).filter(|&place| path.starts_with(script[place].0)).collect();
        match places[..] {
            [] => Answer::status(404, "404 page not found"),
            [last] => script[last].1.clone(),
            [first, ..] => script.remove(first).1,
        }
    }
}

/// An address on which nothing listens, for as long as the socket is kept.
pub fn closed_port() -> (String, tokio::net::TcpSocket) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    (format!("http://{}", socket.local_addr().unwrap()), socket)
}
