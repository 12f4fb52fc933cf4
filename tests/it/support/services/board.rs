//! One team's tickets. The Linear and Jira doubles each show them in their own way.

use serde_json::Value;

pub const STATUSES: [&str; 5] = ["Backlog", "Ready", "In Progress", "In Review", "Declined"];
pub const PAGE: usize = 2;

#[derive(Default)]
pub struct Board {
    pub cards: Vec<Card>,
    comments: usize,
}

#[derive(Clone)]
pub struct Card {
    pub number: usize,
    pub title: String,
    /// Markdown or a document, as the tracker holds it.
    pub description: Value,
    pub labels: Vec<String>,
    pub status: String,
    pub comments: Vec<Comment>,
}

#[derive(Clone)]
pub struct Comment {
    pub id: usize,
    pub is_from_outside: bool,
    pub body: Value,
}

impl Card {
    pub fn key(&self) -> String {
        format!("ENG-{}", self.number)
    }

    pub fn is_declined(&self) -> bool {
        self.status == "Declined"
    }

    pub fn has_label(&self, label: &str) -> bool {
        self.labels.iter().any(|known| known.eq_ignore_ascii_case(label))
    }
}

impl Board {
    pub fn add(&mut self, title: &str, description: Value, labels: Vec<String>, status: &str) -> &Card {
        let number = self.cards.len() + 1;
        let title = title.to_owned();
        let status = status.to_owned();
        self.cards.push(Card { number, title, description, labels, status, comments: Vec::new() });
        &self.cards[number - 1]
    }

    pub fn card(&mut self, key: &str) -> Option<&mut Card> {
        self.cards.iter_mut().find(|card| card.key() == key)
    }

    pub fn comment(&mut self, key: &str, body: Value, is_from_outside: bool) -> Option<String> {
        self.comments += 1;
        let id = self.comments;
        self.card(key)?.comments.push(Comment { id, is_from_outside, body });
        Some(id.to_string())
    }

    pub fn delete_comment(&mut self, id: &str) {
        for card in &mut self.cards {
            card.comments.retain(|comment| comment.id.to_string() != id);
        }
    }

    pub fn edit_comment(&mut self, id: &str, body: Value) -> Option<()> {
        let mut comments = self.cards.iter_mut().flat_map(|card| &mut card.comments);
        comments.find(|comment| comment.id.to_string() == id)?.body = body;
        Some(())
    }
}

pub fn strings(list: &Value) -> Vec<String> {
    list.as_array().into_iter().flatten().map(|item| item.as_str().unwrap().to_owned()).collect()
}
