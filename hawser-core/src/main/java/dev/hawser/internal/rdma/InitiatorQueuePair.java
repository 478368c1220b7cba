package dev.hawser.internal.rdma;

import dev.hawser.Options;
import dev.hawser.internal.fabric.AccessFlags;
import dev.hawser.internal.fabric.DeviceInfo;
import dev.hawser.internal.fabric.OneSided;
import dev.hawser.internal.fabric.QueuePairHandle;

/** Issues READs and WRITEs. The initiator is the end that connects, so iWARP allows it to send first. */
public final class InitiatorQueuePair extends QueuePair {
    public InitiatorQueuePair(LocalPort local, Options options, int psn, Events events) {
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
    }

    /**
     * Stages a signalled READ or WRITE. The caller keeps the local memory valid until the request has completed, or
     * until {@link Events#onReclaimed}. A zero-length READ refers to no memory.
     */
    public void stageTransfer(boolean write, long address, int length, int key, long remoteAddress, int remoteKey) {
        if (write) {
            handle().stageWrite(claimWorkId(), QueuePairHandle.SIGNALLED, remoteAddress, remoteKey);
        } else {
            handle().stageRead(claimWorkId(), QueuePairHandle.SIGNALLED, remoteAddress, remoteKey);
        }
        if (length > 0) {
            handle().stageEntry(address, length, key);
        }
    }

    /**
     * On iWARP a READ's response arrives as a remote write, so its destination needs a remote key. A separate domain
     * keeps other peers from using that key.
     */
    @Override
    boolean needsOwnDomain() {
        return isIwarp();
    }

    private static OneSided limits(DeviceInfo device) {
        return new OneSided(
                device.iwarp() ? AccessFlags.REMOTE_WRITE : 0, 0, Math.min(device.maxReadsIssued(), SEND_DEPTH));
    }
}
