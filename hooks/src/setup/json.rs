//! Edits JSON in place, keeping comments and layout.

use anyhow::{Context, Result, bail, ensure};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode};
use serde_json::Value;

use super::Document;

/// Comments and trailing commas, which some hosts allow, and no other looseness.
const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// Stands for a backslash while a file is parsed. Unicode reserves these characters for a program's internal use.
const MASK: &str = "\u{fdd0}\u{fdef}";

/// A path is a list of keys, and of indexes where it passes through an array.
pub struct Json {
    root: CstRootNode,
    original: Option<Value>,
}

impl Document for Json {
    fn parse(text: &str, original: Option<Value>) -> Result<Self> {
        ensure!(!text.contains(MASK), "it holds the reserved character U+FDD0");
        let root = CstRootNode::parse(&mask_lone_surrogates(text), &SYNTAX).context("it is not valid JSON")?;
        ensure!(root.value().is_none() || root.object_value().is_some(), "it should hold a JSON object");
        Ok(Self { root, original })
    }

    fn value(&self) -> Value {
        self.root.to_serde_value().unwrap_or_default()
    }

    fn render(&self) -> String {
        self.root.to_string().replace(MASK, "\\")
    }
}

impl Json {
    /// The file's value without Synapse, if setup has that on record.
    pub fn original(&self) -> Option<&Value> {
        self.original.as_ref()
    }

    /// Sets a key, creating the objects above it. An equal value keeps its text.
    pub fn set(&mut self, path: &[&str], value: &Value) -> Result<()> {
        let (key, parent) = path.split_last().context("an empty path names no key")?;
        let object = self.object(parent)?;
        match property(&object, key)? {
            Some(old) if old.to_serde_value().as_ref() == Some(value) => {}
            Some(old) => old.set_value(input(value)),
            None => drop(object.append(key, input(value))),
        }
        Ok(())
    }

    /// Appends to an array, creating it if needed, and returns the new element's index.
    pub fn push(&mut self, path: &[&str], value: &Value) -> Result<usize> {
        let array = self.array(path)?;
        array.append(input(value));
        Ok(array.elements().len() - 1)
    }

    /// Removes a key or an element, if it is there.
    pub fn remove(&mut self, path: &[&str]) -> Result<()> {
        if let Some(node) = self.find(path)? {
            match node.parent().and_then(|parent| parent.as_object_prop()) {
                Some(property) => property.remove(),
                None => node.remove(),
            }
        }
        Ok(())
    }

    /// Removes the containers along `path` that are empty, and that the user didn't have before setup.
    pub fn prune(&mut self, path: &[&str]) -> Result<()> {
        for path in (1..=path.len()).rev().map(|length| &path[..length]) {
            let empty =
                |node: CstNode| node.children().iter().all(|c| !c.is_comment() && (c.is_trivia() || c.is_token()));
            let container = self.find(path)?.filter(|node| matches!(node, CstNode::Container(_)));
            let theirs = self.original().and_then(|root| path.iter().try_fold(root, |value, key| value.get(key)));
            if container.is_some_and(empty) && theirs.is_none() {
                self.remove(path)?;
            }
        }
        Ok(())
    }

    fn find(&self, path: &[&str]) -> Result<Option<CstNode>> {
        let mut node = self.root.value();
        for key in path {
            let Some(parent) = node else { break };
            node = match (parent.as_object(), parent.as_array(), key.parse()) {
                (Some(object), ..) => property(&object, key)?.and_then(|property| property.value()),
                (_, Some(array), Ok(index)) => array.elements().into_iter().nth(index),
                _ => None,
            };
        }
        Ok(node)
    }

    fn object(&self, path: &[&str]) -> Result<CstObject> {
        let Some((key, parent)) = path.split_last() else { return Ok(self.root.object_value_or_set()) };
        match self.find(path)? {
            Some(node) => node.as_object().with_context(|| format!("`{}` should be an object", path.join("."))),
            None => Ok(self.object(parent)?.object_value_or_set(key)),
        }
    }

    fn array(&self, path: &[&str]) -> Result<CstArray> {
        if let Some(node) = self.find(path)? {
            return node.as_array().with_context(|| format!("`{}` should be an array", path.join(".")));
        }
        let (key, parent) = path.split_last().context("an empty path names no key")?;
        let array = self.object(parent)?.array_value_or_set(key);
        array.ensure_multiline();
        Ok(array)
    }
}

/// A JavaScript host that cuts a string inside an emoji saves half of it, as `\ud83d`, which the parser refuses.
fn mask_lone_surrogates(mut text: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut masked = String::with_capacity(text.len());
    while let Some(start) = text.find('\\') {
        let escape = &text[start..];
        let (length, mask) = match (unit(escape), escape.get(6..).and_then(unit)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => (12, None),
            (Some(0xd800..=0xdfff), _) => (1, Some(MASK)),
            _ => (if escape.starts_with("\\\\") { 2 } else { 1 }, None),
        };
        masked.extend([&text[..start], mask.unwrap_or(&escape[..length])]);
        text = &escape[length..];
    }
    masked + text
}

/// Readers disagree on which of two equal keys counts, so neither is safe to edit.
fn property(object: &CstObject, key: &str) -> Result<Option<CstObjectProp>> {
    let mut matching = object.properties().into_iter().filter(|p| p.decoded_name().as_deref() == Some(key));
    match (matching.next(), matching.next()) {
        (_, Some(_)) => bail!("the key `{key}` appears twice"),
        (first, None) => Ok(first),
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.into(),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(map) => CstInputValue::Object(map.iter().map(|(key, item)| (key.clone(), input(item))).collect()),
    }
}
