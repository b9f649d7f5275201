use std::fs;

use super::*;

fn changed(line: &str, cwd: &Path) -> String {
    let paths = changed_by(&Action::Command { command: line.into() }, cwd, Path::new("/home/u"));
    paths.iter().map(|path| path.strip_prefix(cwd).unwrap_or(path).to_str().unwrap()).collect::<Vec<_>>().join("|")
}

#[test]
fn plain_shell_edits_are_found() {
    for (line, expected) in [
        ("sed -i 's/a/b/' src/a.rs 'b c.rs'", "src/a.rs|b c.rs"),
        ("sed -i '' -e s/a/b/ a && sed -i.before s/a/b/ b && sed -Ei s/a/b/ c", "a|b|c"),
        ("perl -pi -e 's/a/b/' a; perl -Mwarnings -Ilib t.pl b; touch -r c d; rm -d e", "a|d|e"),
        ("cd src && echo x >> 日本.txt 2>/dev/null", "src/日本.txt"),
        ("cat a | sudo tee -a /etc/x ~/y", "/etc/x|/home/u/y"),
        ("mv a b; git mv c d/; cp e f g", "a|b|c|d/c|g/e|g/f"),
        ("rm -rf build -- -x; rm \"$UNSET\"", "build|-x"),
        ("sed -n 1p a; cat b; grep -r 'rm x' .; echo 'a > b'; git rm --cached c; ls 2>&1", ""),
        ("sed -i s/a/b/ src/{a,b}.rs '{c,d}'", "src/a.rs|src/b.rs|{c,d}"),
        ("for f in src/a.rs src/b.rs; do sed -i s/a/b/ \"$f\"; done", "src/a.rs|src/b.rs"),
        ("git restore a; git restore -s HEAD~ -SW b; git checkout main -- c", "a|b|c"),
        ("git -C . rm src/a.rs; git -C src -c x=y mv b c", "src/a.rs|src/b|src/c"),
        ("git restore --staged a; git checkout main; git checkout -b a; git diff -- a", ""),
        ("patch -p1 src/a.rs < f.diff; patch -o c b f.diff; patch --dry-run d f.diff", "src/a.rs|c"),
        ("apply_patch <<'EOF'\n*** Begin Patch\n*** Update File: src/a.rs\n*** End Patch\nEOF", "src/a.rs"),
        ("cd src && apply_patch '*** Begin Patch\n*** Add File: b\n+x'", "src/b"),
        ("git apply <<'EOF'\n--- a/x\n+++ /dev/null\n@@ -1 +0,0 @@\n--- comment\nEOF", "x"),
    ] {
        assert_eq!(changed(line, Path::new("/p")), expected, "{line}");
    }
}

#[test]
fn the_disk_settles_what_a_line_leaves_open() {
    let root = tempfile::tempdir().unwrap();
    let root = root.path();
    for folder in ["src", "site", ".git/refs/heads"] {
        fs::create_dir_all(root.join(folder)).unwrap();
    }
    fs::write(root.join(".git/refs/heads/site"), "").unwrap();
    fs::write(root.join("src/a.rs"), "").unwrap();
    let diff = "diff --git a/src/a.rs b/src/a.rs\n--- a/src/a.rs\n+++ b/src/a.rs\n@@ -1 +1 @@\n-a\n+b\n";
    fs::write(root.join("fix.patch"), diff).unwrap();
    for (line, expected) in [
        ("cp docs/d.md src", "src/d.md"),
        ("mv docs/d.md src", "docs/d.md|src/d.md"),
        ("cp x src/a.rs; cp x new", "src/a.rs|new"),
        ("cp -rT docs src", "src"),
        ("cp -r docs/. src", "src"),
        ("git checkout site; git checkout HEAD src/a.rs", "src/a.rs"),
        ("git apply fix.patch", "src/a.rs"),
        ("cd src; git apply ../fix.patch", "src/a.rs"),
        ("patch -p1 < fix.patch", "src/a.rs"),
        ("patch -d src -i ../fix.patch", "src/a.rs"),
        ("git apply --check fix.patch; git apply missing.patch src /dev/zero", ""),
    ] {
        assert_eq!(changed(line, root), expected, "{line}");
    }
}
