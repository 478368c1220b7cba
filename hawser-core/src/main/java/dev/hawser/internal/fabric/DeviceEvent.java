package dev.hawser.internal.fabric;

/**
 * An asynchronous event.
 *
 * @param subject the port or the queue pair's number, as the kind says, or 0
 * @param name the device's own name for the event
 */
public record DeviceEvent(Kind kind, int subject, String name) {
    /** What the engine has to tell apart. */
    public enum Kind {
        PORT_UP,
        PORT_DOWN,
        QUEUE_PAIR_FAILED,
        COMPLETION_QUEUE_FAILED,
        DEVICE_FAILED,
        OTHER
    }
}
