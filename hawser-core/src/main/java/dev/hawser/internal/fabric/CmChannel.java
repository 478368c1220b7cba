package dev.hawser.internal.fabric;

import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/**
 * An RDMA-CM event channel, readable while an event waits. Close its ids first. One thread uses it, except that the
 * thread which closed its last id may close it, once the poller no longer watches the channel.
 */
public interface CmChannel extends Pollable {
    /** Creates an id for the connecting side. {@code trafficClass} is its type of service, or 0 for the host's. */
    CmId createId(int trafficClass) throws FabricException;

    /**
     * Creates an id that listens on the device of a local address, or on all for a wildcard. Port 0 takes a free port;
     * on iWARP that is a TCP port. Fails with ENODEV if no device serves the address, and leaves nothing behind on any
     * failure. Closing it rejects the requests that were not yet fetched, and frees the port.
     */
    CmId listen(InetSocketAddress local, int backlog, int trafficClass) throws FabricException;

    /**
     * Returns the next event, already copied and acknowledged, or null. No event is returned for an id whose {@link
     * CmId#close} has begun.
     */
    @Nullable
    CmEvent nextEvent() throws FabricException;
}
