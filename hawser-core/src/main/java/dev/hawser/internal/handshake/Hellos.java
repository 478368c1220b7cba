package dev.hawser.internal.handshake;

import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.Secret;
import dev.hawser.SetupMode;
import dev.hawser.internal.connection.LoopResources;
import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.ControlCodec;
import java.util.UUID;

/** Makes this end's hellos, each with a fresh nonce. */
final class Hellos {
    private static final UUID NO_CONNECTION = new UUID(0, 0);

    private Hellos() {}

    static Control.Hello of(LoopResources resources, Identity identity) {
        return resuming(resources, identity, 0, NO_CONNECTION);
    }

    /**
     * Returns a hello that asks to resume the connection {@code resumes} on a new socket, or an ordinary hello if
     * {@code resumeAttempt} is 0.
     */
    static Control.Hello resuming(LoopResources resources, Identity identity, int resumeAttempt, UUID resumes) {
        Options options = identity.options();
        long features = (options.get(Option.FAILOVER) ? Control.Hello.FAILOVER : 0)
                | (options.get(Option.SECRET_ENCRYPTS) ? 0 : Control.Hello.CLEAR)
                | (options.get(Option.SETUP) == SetupMode.CM ? Control.Hello.CM : 0)
                | (options.get(Option.SECRET).equals(Secret.NONE) ? 0 : Control.Hello.SECRET);
        return new Control.Hello(
                ControlCodec.VERSION,
                ControlCodec.VERSION,
                features,
                options.get(Option.TRANSPORT),
                options.get(Option.MAX_MESSAGE_SIZE),
                options.get(Option.WINDOW),
                options.get(Option.STREAMS),
                Math.max(1, identity.rails().size()),
                identity.incarnation(),
                new UUID(resources.random(), resources.random()),
                resumeAttempt,
                resumes,
                options.get(Option.NAME),
                identity.link());
    }
}
