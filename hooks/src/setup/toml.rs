//! Edits TOML in place, keeping comments and layout.

use anyhow::{Context, Result, anyhow};
use serde_json::Value;
use toml_edit::{Array, DocumentMut, Item, Table, TableLike};

use super::Document;

const BOM: &str = "\u{feff}";

pub struct Toml {
    source: String,
    /// How toml_edit prints `source` before any edit.
    printed: String,
    document: DocumentMut,
    original: Option<Value>,
}

impl Document for Toml {
    fn parse(text: &str, original: Option<Value>) -> Result<Self> {
        let document: DocumentMut = text.parse().map_err(|error: toml_edit::TomlError| {
            // The full error quotes the line, which may hold a secret.
            let start = error.span().map_or(0, |span| span.start);
            let line = text.bytes().take(start).filter(|byte| *byte == b'\n').count() + 1;
            anyhow!("it is not valid TOML: {} on line {line}", error.message())
        })?;
        Ok(Self { source: text.to_owned(), printed: document.to_string(), document, original })
    }

    fn value(&self) -> Value {
        toml_edit::de::from_document(self.document.clone()).unwrap_or_default()
    }

    /// toml_edit drops a byte-order mark, changes line endings and regroups dotted keys. So only the lines that
    /// the edits changed are taken from it, and put into the source.
    fn render(&self) -> String {
        let edited = self.document.to_string();
        if edited == self.printed {
            return self.source.clone();
        }
        let (bom, source) = self.source.strip_prefix(BOM).map_or(("", self.source.as_str()), |rest| (BOM, rest));
        let newline = if source.contains("\r\n") { "\r\n" } else { "\n" };
        let unterminated = !source.is_empty() && !source.ends_with('\n');
        let source = format!("{source}{}", if unterminated { newline } else { "" });

        let faithful = |text: &String| Self::parse(text, None).is_ok_and(|parsed| parsed.value() == self.value());
        let text = splice(&source, &self.printed, &edited, newline)
            .filter(faithful)
            .unwrap_or_else(|| edited.lines().flat_map(|line| [line, newline]).collect());
        format!("{bom}{}", if unterminated { text.strip_suffix(newline).unwrap_or(&text) } else { &text })
    }
}

impl Toml {
    /// Sets a key, creating the tables above it.
    pub fn set(&mut self, path: &[&str], value: impl Into<toml_edit::Value>) -> Result<()> {
        let (key, parent) = path.split_last().context("an empty path names no key")?;
        let table = self.table(parent)?;
        let mut value = value.into();
        match table.get_mut(key).and_then(Item::as_value_mut) {
            Some(old) => {
                *value.decor_mut() = old.decor().clone();
                *old = value;
            }
            None => drop(table.insert(key, Item::Value(value))),
        }
        Ok(())
    }

    /// Appends to an array, creating it if needed.
    pub fn push(&mut self, path: &[&str], value: &str) -> Result<()> {
        let (key, parent) = path.split_last().context("an empty path names no key")?;
        let item = self.table(parent)?.entry(key).or_insert(toml_edit::value(Array::new()));
        item.as_array_mut().with_context(|| format!("`{}` should be an array", path.join(".")))?.push(value);
        Ok(())
    }

    /// Removes a key, and the tables above it that this empties, unless the user had them before setup.
    pub fn remove(&mut self, path: &[&str]) {
        remove(self.document.as_table_mut(), path, self.original.as_ref());
    }

    fn table(&mut self, path: &[&str]) -> Result<&mut dyn TableLike> {
        let mut table: &mut dyn TableLike = self.document.as_table_mut();
        for (depth, key) in path.iter().enumerate() {
            if !table.contains_key(key) {
                let mut new = Table::new();
                new.set_implicit(true);
                table.insert(key, Item::Table(new));
            }
            let next = table.get_mut(key).and_then(Item::as_table_like_mut);
            table = next.with_context(|| format!("`{}` should be a table", path[..=depth].join(".")))?;
        }
        Ok(table)
    }
}

fn remove(table: &mut dyn TableLike, path: &[&str], original: Option<&Value>) -> bool {
    let [key, rest @ ..] = path else { return false };
    if rest.is_empty() {
        return table.remove(key).is_some();
    }
    let original = original.and_then(|value| value.get(key));
    let Some(child) = table.get_mut(key).and_then(Item::as_table_like_mut) else { return false };
    let removed = remove(child, rest, original);
    if removed && child.is_empty() && original.is_none() {
        table.remove(key);
    }
    removed
}

/// Applies the difference between `old` and `new` to `source`, whose lines are those of `old`.
fn splice(source: &str, old: &str, new: &str, newline: &str) -> Option<String> {
    let source: Vec<_> = source.split_inclusive('\n').collect();
    let (old, new): (Vec<_>, Vec<_>) = (old.lines().collect(), new.lines().collect());
    if source.len() != old.len() {
        return None;
    }
    let head = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(a, b)| a == b).count();
    let (dropped, added) = (&old[head..old.len() - tail], &new[head..new.len() - tail]);
    // Setup writes no comments, so those that go with a removed table are the user's.
    let comments = dropped.iter().filter(|line| line.trim_start().starts_with('#') && !added.contains(line));
    let middle: String = comments.chain(added).flat_map(|line| [*line, newline]).collect();
    Some(format!("{}{middle}{}", source[..head].concat(), source[source.len() - tail..].concat()))
}
