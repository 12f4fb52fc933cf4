//! A wheel with one module, built by hand so that no build backend is needed.

#[derive(Clone)]
pub struct Wheel {
    pub(super) name: String,
    version: String,
    module: String,
    source: String,
    requires: Vec<String>,
    notes: Option<String>,
    pub(super) days_old: i64,
    pub(super) yanked: bool,
}

impl Wheel {
    /// From `alpha 1.0`. It is a month old, and its module has a function `answer` that returns 42.
    pub fn of(pin: &str) -> Self {
        let (name, version) = pin.split_once(' ').unwrap();
        let source = "def answer():\n    return 42\n".to_owned();
        let module = name.to_owned();
        let requires = Vec::new();
        Self {
            name: name.into(),
            version: version.into(),
            module,
            source,
            requires,
            notes: None,
            days_old: 30,
            yanked: false,
        }
    }

    pub fn module(self, name: &str) -> Self {
        Self { module: name.to_owned(), ..self }
    }

    pub fn source(self, text: &str) -> Self {
        Self { source: text.to_owned(), ..self }
    }

    pub fn requires(mut self, requirement: &str) -> Self {
        self.requires.push(requirement.to_owned());
        self
    }

    pub fn notes(self, address: &str) -> Self {
        Self { notes: Some(address.to_owned()), ..self }
    }

    pub fn days_old(self, days_old: i64) -> Self {
        Self { days_old, ..self }
    }

    pub fn yanked(self) -> Self {
        Self { yanked: true, ..self }
    }

    pub fn filename(&self) -> String {
        format!("{}-{}-py3-none-any.whl", self.name, self.version)
    }

    pub fn bytes(&self) -> Vec<u8> {
        let Self { name, version, .. } = self;
        let info = |file| format!("{name}-{version}.dist-info/{file}");
        let requires: String =
            self.requires.iter().map(|requirement| format!("Requires-Dist: {requirement}\n")).collect();
        let notes: String =
            self.notes.iter().map(|address| format!("Project-URL: Changelog, {address}\n")).collect();
        let mut files = vec![
            (format!("{}/__init__.py", self.module), self.source.clone()),
            (
                info("METADATA"),
                format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{notes}{requires}"),
            ),
            (info("WHEEL"), "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n".to_owned()),
        ];
        let listed: String = files.iter().map(|(path, text)| format!("{path},,{}\n", text.len())).collect();
        files.push((info("RECORD"), format!("{listed}{},,\n", info("RECORD"))));
        zip(&files)
    }
}

/// An archive without compression.
fn zip(files: &[(String, String)]) -> Vec<u8> {
    let short = |n: usize| (n as u16).to_le_bytes();
    let long = |n: usize| (n as u32).to_le_bytes();
    let mut entries = Vec::new();
    let mut directory = Vec::new();
    for (path, text) in files {
        let version_to_date: &[u8] = &[20, 0, 0, 0, 0, 0, 0, 0, 33, 0];
        let crc = crc32(text).to_le_bytes();
        let size = long(text.len());
        let header = [version_to_date, &crc, &size, &size, &short(path.len()), &[0; 2]].concat();
        directory.extend(
            [&b"PK\x01\x02\x14\0"[..], &header, &[0; 10], &long(entries.len()), path.as_bytes()].concat(),
        );
        entries.extend([&b"PK\x03\x04"[..], &header, path.as_bytes(), text.as_bytes()].concat());
    }
    let count = short(files.len());
    let end =
        [&b"PK\x05\x06\0\0\0\0"[..], &count, &count, &long(directory.len()), &long(entries.len()), &[0; 2]];
    let end = end.concat();
    [entries, directory, end].concat()
}

fn crc32(text: &str) -> u32 {
    let shift = |crc: u32, _| (crc >> 1) ^ (0xEDB8_8320 * (crc & 1));
    !text.bytes().fold(!0, |crc, byte| (0..8).fold(crc ^ u32::from(byte), shift))
}
