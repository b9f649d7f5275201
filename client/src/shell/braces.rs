//! Brace expansion of lists, such as `src/{a,b}.rs`. A range stays as it is written.

/// The words that `word` stands for. `afford` is asked for the bytes of each, as their number can double with
/// every list.
pub fn expand(word: String, mut afford: impl FnMut(usize) -> bool) -> Vec<String> {
    let (mut words, mut pending) = (Vec::new(), vec![word]);
    while let Some(word) = pending.pop() {
        match innermost(&word) {
            Some((before, list, after)) => {
                let choices = list.rsplit(',').take_while(|choice| afford(before.len() + choice.len() + after.len()));
                pending.extend(choices.map(|choice| [before, choice, after].concat()));
            }
            None if word.is_empty() => {}
            None => words.push(word),
        }
    }
    words
}

/// The first list that holds no other, and the text on either side.
fn innermost(word: &str) -> Option<(&str, &str, &str)> {
    word.match_indices('{').find_map(|(open, _)| {
        let rest = &word[open + 1..];
        let (list, after) = rest.split_at(rest.find(['{', '}'])?);
        Some((&word[..open], list, after.strip_prefix('}').filter(|_| list.contains(','))?))
    })
}
