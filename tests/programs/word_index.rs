// Lists the lines that each word is in. It gives a compiler some generic code to work on.
use std::collections::{BTreeMap, HashMap};
use std::io::{stdin, BufRead};

fn main() {
    let mut index: BTreeMap<String, HashMap<usize, Vec<String>>> = BTreeMap::new();
    for line in stdin().lock().lines().map(Result::unwrap) {
        for word in line.split_whitespace() {
            let by_length = index.entry(word.to_lowercase()).or_default();
            by_length.entry(line.len()).or_default().push(line.clone());
        }
    }
    let mut words: Vec<_> = index.iter().collect();
    words.sort_by_key(|word| word.1.len());
    println!("{:?}", words);
}
