package dev.hawser.internal.memory;

/** Whether a device can use some memory in place, from best to worst. */
public enum Pinned {
    YES,
    /** Another thread is registering it. */
    SOON,
    NO
}
