package dev.hawser.internal.rdma;

import dev.hawser.Options;
import dev.hawser.internal.fabric.AccessFlags;
import dev.hawser.internal.fabric.DeviceInfo;
import dev.hawser.internal.fabric.OneSided;

/**
 * Serves the peer's READs and WRITEs, either through memory windows in the shared protection domain, or through
 * registrations in a domain of its own.
 */
public final class TargetQueuePair extends QueuePair {
    private final boolean windows;

    public TargetQueuePair(LocalPort local, boolean windows, Options options, int psn, Events events) {
        super(
                local,
                SEND_DEPTH,
                new Addressing(
                        local,
                        options,
                        psn,
                        UNUSED_RECEIVES,
                        limits(local.device().info()),
                        RNR_RETRIES),
                events);
        this.windows = windows;
    }

    @Override
    boolean needsOwnDomain() {
        return !windows;
    }

    /** Once connected, the peer's READs and WRITEs can access memory even when this end has no request outstanding. */
    @Override
    boolean mayUseMemory() {
        return super.mayUseMemory() || wasConnected();
    }

    private static OneSided limits(DeviceInfo device) {
        return new OneSided(
                AccessFlags.REMOTE_READ | AccessFlags.REMOTE_WRITE, Math.min(device.maxReadsServed(), SEND_DEPTH), 0);
    }
}
