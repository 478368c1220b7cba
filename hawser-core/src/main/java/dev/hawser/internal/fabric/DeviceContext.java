package dev.hawser.internal.fabric;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * An open device, readable while a {@link DeviceEvent} waits. Close what was created from it first; the kernel frees
 * whatever could not be closed when the context closes.
 */
public interface DeviceContext extends Pollable {
    DeviceInfo info();

    /** Returns the port's state now. Ports count from 1. */
    PortInfo queryPort(int port) throws FabricException;

    /** Returns the port's GID table now, without its empty and unreadable slots. */
    List<GidEntry> queryGids(int port) throws FabricException;

    /** Returns the port's partition keys now, by index. */
    List<Integer> queryPartitionKeys(int port) throws FabricException;

    /** Returns the next event, already acknowledged, or null. */
    @Nullable
    DeviceEvent nextEvent() throws FabricException;

    ProtectionDomain allocateDomain() throws FabricException;

    CompletionChannel createChannel() throws FabricException;
}
