package dev.hawser.internal.owner;

import dev.hawser.internal.loop.Loop;

/** An owner that only gathers children, so that they can be closed and awaited together. */
public final class Group extends Owner {
    public Group(Loop loop, String kind) {
        super(loop, kind);
    }
}
