//! A loopback HTTP server that shows each request to a test, which may pass it on, answer it or hang up.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

pub struct Request {
    pub method: String,
    pub path: String,
    pub body: Vec<u8>,
    headers: Vec<String>,
}

/// Serves until the test process ends, and returns its URL. `handle` gives a whole reply, or none.
pub fn serve(handle: impl Fn(&Request) -> Option<Vec<u8>> + Send + Sync + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let handle = Arc::new(handle);
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let handle = handle.clone();
            std::thread::spawn(move || {
                if let Some(reply) = Request::read(&stream).and_then(|request| handle(&request)) {
                    let _ = stream.write_all(&reply);
                }
            });
        }
    });
    url
}

pub fn reply(status: u16, json: &str) -> Option<Vec<u8>> {
    let head = format!("HTTP/1.1 {status} X\r\nContent-Type: application/json\r\nConnection: close");
    Some(format!("{head}\r\nContent-Length: {}\r\n\r\n{json}", json.len()).into_bytes())
}

impl Request {
    fn read(stream: &TcpStream) -> Option<Self> {
        let mut reader = BufReader::new(stream);
        let mut lines = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let first = lines.next()?;
        let headers: Vec<String> =
            lines.filter(|line| !line.to_lowercase().starts_with("connection:")).collect();
        let length = headers
            .iter()
            .find_map(|header| header.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
        let mut body = vec![0; length.unwrap_or(0)];
        reader.read_exact(&mut body).ok()?;
        let mut words = first.split(' ').map(str::to_owned);
        Some(Self { method: words.next()?, path: words.next()?, body, headers })
    }

    pub fn bears(&self, token: &str) -> bool {
        self.headers
            .iter()
            .any(|header| header.eq_ignore_ascii_case(&format!("authorization: bearer {token}")))
    }

    /// Whether it changes something on a forge. git fetches with a POST, and an issue with no title tries a right.
    pub fn is_write(&self) -> bool {
        self.method != "GET" && !self.path.ends_with("/git-upload-pack") && self.body != br#"{"title":""}"#
    }

    /// The reply of the server at `url`.
    pub fn forward(&self, url: &str) -> Option<Vec<u8>> {
        let mut server = TcpStream::connect(url.trim_start_matches("http://")).ok()?;
        let method = &self.method;
        let path = &self.path;
        let headers = self.headers.join("\r\n");
        let head = format!("{method} {path} HTTP/1.1\r\n{headers}\r\nConnection: close\r\n\r\n");
        server.write_all(&[head.as_bytes(), &self.body].concat()).ok()?;
        let mut reply = Vec::new();
        server.read_to_end(&mut reply).ok()?;
        Some(reply)
    }
}
