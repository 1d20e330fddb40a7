//! The service as a child process, and just enough HTTP to talk to it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

pub const PATIENCE: Duration = Duration::from_secs(60);

pub struct Service {
    process: Child,
    output: BufReader<ChildStdout>,
    address: SocketAddr,
}

impl Service {
    /// Starts it on a port of the system's choosing.
    pub fn start() -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_crewpool-service"));
        let mut process = command.arg("0").stdout(Stdio::piped()).spawn().unwrap();
        let mut output = BufReader::new(process.stdout.take().unwrap());
        let address = read_line(&mut output).rsplit('/').next().unwrap().parse().unwrap();
        Self { process, output, address }
    }

    pub fn connect(&self) -> Connection {
        let stream = TcpStream::connect(self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        Connection(BufReader::new(stream))
    }

    pub fn get(&self, path: &str) -> (u16, String) {
        self.connect().send("GET", path).receive()
    }

    /// The sum of these metrics at one moment.
    pub fn metrics(&self, names: &[&str]) -> usize {
        let (_, page) = self.get("/metrics");
        let value = |name| {
            let prefix = format!("crewpool_{name} ");
            page.lines().find_map(|line| line.strip_prefix(&prefix)?.parse::<usize>().ok()).unwrap()
        };
        names.iter().map(value).sum()
    }

    #[cfg(target_os = "linux")]
    pub fn resident_kib(&self) -> usize {
        let status =
            std::fs::read_to_string(format!("/proc/{}/status", self.process.id())).unwrap();
        let line = status.lines().find(|line| line.starts_with("VmRSS:")).unwrap();
        line.split_whitespace().nth(1).unwrap().parse().unwrap()
    }

    pub fn send_sigterm(&self) {
        let kill = format!("kill -TERM {}", self.process.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    /// Waits for a clean exit, and returns its last words.
    pub fn finish(mut self) -> String {
        assert!(self.process.wait().unwrap().success());
        read_line(&mut self.output)
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        // It has exited already unless the test had no need to stop it.
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

pub struct Connection(BufReader<TcpStream>);

impl Connection {
    pub fn send(&mut self, method: &str, path: &str) -> &mut Self {
        let request = format!("{method} {path} HTTP/1.1\r\nhost: localhost\r\n\r\n");
        self.0.get_mut().write_all(request.as_bytes()).unwrap();
        self
    }

    /// The status and the body.
    pub fn receive(&mut self) -> (u16, String) {
        let lines = std::iter::repeat_with(|| read_line(&mut self.0));
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        let status = head.first().expect("closed without an answer").split(' ').nth(1).unwrap();
        let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
        let mut body = vec![0; length.parse().unwrap()];
        self.0.read_exact(&mut body).unwrap();
        (status.parse().unwrap(), String::from_utf8(body).unwrap())
    }
}

fn read_line(reader: &mut impl BufRead) -> String {
    reader.lines().next().map_or_else(String::new, Result::unwrap)
}
