package dev.hawser.internal.fabric.linux;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Pollable;

/** What epoll needs of a handle. */
interface Descriptor extends Pollable {
    int CLOSED = -1;

    /** Returns the file descriptor, or {@link #CLOSED}. */
    int fd();

    /** Returns the failure for a call on a closed handle. */
    static FabricException closed(String call) {
        return new FabricException(call, Errno.EINVAL, "already closed");
    }
}
