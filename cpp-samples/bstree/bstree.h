// A binary search tree of words. It stands for a third party's library, and knows nothing of metart.
#pragma once

#include <string>
#include <vector>

/// A set of words, kept in order.
class BSTree {
public:
    BSTree();
    BSTree(const BSTree&) = delete;
    BSTree& operator=(const BSTree&) = delete;
    ~BSTree();

    /// Adds a word, and returns whether it was new.
    bool insert(const std::string& word);
    /// Adds several words, and returns how many were new.
    int insert(const std::vector<std::string>& words);

    bool contains(const std::string& word) const;
    int size() const;
    /// The words in order, with `separator` between them.
    std::string join(const std::string& separator = " ") const;

private:
    struct Node {
        std::string word;
        Node* parent;
        Node* left;
        Node* right;
    };

    Node* root_;
    int count_;
};
