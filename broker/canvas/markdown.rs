//! Agents' markdown as HTML that can run nothing and load nothing.

use std::collections::{HashMap, HashSet};

use ammonia::{Builder, UrlRelative};
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd, html};

/// No headings: an agent's text must not pass for a part of the page.
const TAGS: &str = "a blockquote br code del em hr li ol p pre strong table tbody td th thead tr ul";

pub fn render(text: &str) -> String {
    let events = Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH).flat_map(tamed);
    let mut rendered = String::new();
    html::push_html(&mut rendered, events.flatten());
    Builder::empty()
        .tags(TAGS.split(' ').collect())
        .generic_attributes(HashSet::new())
        .tag_attributes(HashMap::from([("a", HashSet::from(["href"])), ("ol", HashSet::from(["start"]))]))
        .url_schemes(HashSet::from(["http", "https"]))
        .url_relative(UrlRelative::Deny)
        .set_tag_attribute_value("a", "target", "_blank")
        .clean(&rendered)
        .to_string()
}

/// Agents write about HTML all the time, so it is shown as text rather than dropped. An image becomes a link.
fn tamed(event: Event) -> [Option<Event>; 2] {
    let (first, second) = match event {
        Event::Html(text) | Event::InlineHtml(text) => (Event::Text(text), None),
        Event::Start(Tag::HtmlBlock) => (Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)), None),
        Event::End(TagEnd::HtmlBlock) => (Event::End(TagEnd::CodeBlock), None),
        Event::Start(Tag::Image { link_type, dest_url, title, id }) => {
            (Event::Start(Tag::Link { link_type, dest_url, title, id }), Some(Event::Text("image: ".into())))
        }
        Event::End(TagEnd::Image) => (Event::End(TagEnd::Link), None),
        Event::Start(Tag::Heading { .. }) => (Event::Start(Tag::Paragraph), Some(Event::Start(Tag::Strong))),
        Event::End(TagEnd::Heading(_)) => (Event::End(TagEnd::Strong), Some(Event::End(TagEnd::Paragraph))),
        Event::SoftBreak => (Event::HardBreak, None),
        event => (event, None),
    };
    [Some(first), second]
}

#[cfg(test)]
mod tests {
    use super::render;

    #[test]
    fn markdown_is_rendered() {
        assert_eq!(render("# Plan\n*a* `b`"), "<p><strong>Plan</strong></p>\n<p><em>a</em> <code>b</code></p>\n");
        assert!(render("|a|\n|-:|\n|1|").contains("<td>1</td>"));
        let link = render("[docs](https://example.com/)");
        assert!(link.contains("href=\"https://example.com/\"") && link.contains("noopener noreferrer"), "{link}");
    }

    #[test]
    fn html_stays_text() {
        assert_eq!(render("a Vec<T> <b>c"), "<p>a Vec&lt;T&gt; &lt;b&gt;c</p>\n");
        assert_eq!(render("<script>a()</script>"), "<pre><code>&lt;script&gt;a()&lt;/script&gt;</code></pre>\n");
    }

    #[test]
    fn nothing_loads_or_runs() {
        assert!(!render("![a](https://example.com/a.png)").contains("<img"));
        for target in
            ["javascript:a()", "JaVa&#83;cript:a()", "data:text/html,a", "/v1/pause", "//example.com", "#code=a"]
        {
            let html = render(&format!("[a]({target}) ![b]({target})"));
            assert!(!html.contains("href") && !html.contains("src"), "{html}");
        }
    }
}
