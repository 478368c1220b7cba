package dev.hawser.internal.fabric;

/** The values of {@code ibv_access_flags}. */
public final class AccessFlags {
    public static final int LOCAL_WRITE = 1;
    public static final int REMOTE_WRITE = 2;
    public static final int REMOTE_READ = 4;
    public static final int WINDOW_BIND = 16;

    /** Optional: a device without relaxed ordering ignores it. */
    public static final int RELAXED_ORDERING = 1 << 20;

    private AccessFlags() {}
}
