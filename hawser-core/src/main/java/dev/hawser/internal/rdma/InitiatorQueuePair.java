package dev.hawser.internal.rdma;

import dev.hawser.Options;
import dev.hawser.internal.fabric.AccessFlags;
import dev.hawser.internal.fabric.DeviceInfo;
import dev.hawser.internal.fabric.OneSided;
import dev.hawser.internal.fabric.QueuePairHandle;

/** Issues READs and WRITEs. It is the end that dials, so on iWARP it may send first. */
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
     * Stages a signalled READ or WRITE. The caller keeps the local memory until it has completed, or until {@link Events#onFenced}. A READ of no bytes names no memory.
     */
    public void stageTransfer(boolean write, long address, int length, int key, long remoteAddress, int remoteKey) {
        if (write) {
            handle().stageWrite(claimSlot(), QueuePairHandle.SIGNALLED, remoteAddress, remoteKey);
        } else {
            handle().stageRead(claimSlot(), QueuePairHandle.SIGNALLED, remoteAddress, remoteKey);
        }
        if (length > 0) {
            handle().stageEntry(address, length, key);
        }
    }

    /** On iWARP the peer writes a READ's response, so its destination needs a remote key. */
    @Override
    boolean needsOwnDomain() {
        return isIwarp();
    }

    private static OneSided limits(DeviceInfo device) {
        return new OneSided(
                device.iwarp() ? AccessFlags.REMOTE_WRITE : 0, 0, Math.min(device.maxReadsIssued(), SEND_DEPTH));
    }
}
