package dev.hawser.internal.remote;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A hash map with {@code long} keys, whose look-up allocates nothing. Remote keys are random, so they need no mixing
 * beyond {@link Long#hashCode(long)}.
 */
final class KeyMap<V> {
    private static final class Node<V> {
        final long key;
        final V value;

        @Nullable
        Node<V> next;

        Node(long key, V value, @Nullable Node<V> next) {
            this.key = key;
            this.value = value;
            this.next = next;
        }
    }

    private List<@Nullable Node<V>> buckets = bucketsOf(4);
    private int size;

    int size() {
        return size;
    }

    @Nullable
    V get(long key) {
        for (Node<V> node = buckets.get(bucketIndex(key)); node != null; node = node.next) {
            if (node.key == key) {
                return node.value;
            }
        }
        return null;
    }

    void put(long key, V value) {
        remove(key);
        buckets.set(bucketIndex(key), new Node<>(key, value, buckets.get(bucketIndex(key))));
        if (++size > buckets.size()) {
            rehash(2 * buckets.size());
        }
    }

    void remove(long key) {
        Node<V> before = null;
        for (Node<V> node = buckets.get(bucketIndex(key)); node != null; before = node, node = node.next) {
            if (node.key == key) {
                if (before == null) {
                    buckets.set(bucketIndex(key), node.next);
                } else {
                    before.next = node.next;
                }
                if (--size < buckets.size() / 8) {
                    rehash(buckets.size() / 2);
                }
                return;
            }
        }
    }

    List<V> values() {
        return nodes().stream().map(node -> node.value).toList();
    }

    private int bucketIndex(long key) {
        return Long.hashCode(key) & (buckets.size() - 1);
    }

    private List<Node<V>> nodes() {
        List<Node<V>> all = new ArrayList<>(size);
        for (Node<V> first : buckets) {
            for (Node<V> node = first; node != null; node = node.next) {
                all.add(node);
            }
        }
        return all;
    }

    private void rehash(int count) {
        List<Node<V>> all = nodes();
        buckets = bucketsOf(count);
        for (Node<V> node : all) {
            node.next = buckets.set(bucketIndex(node.key), node);
        }
    }

    private static <V> List<@Nullable Node<V>> bucketsOf(int count) {
        return new ArrayList<@Nullable Node<V>>(Collections.<@Nullable Node<V>>nCopies(count, null));
    }
}
