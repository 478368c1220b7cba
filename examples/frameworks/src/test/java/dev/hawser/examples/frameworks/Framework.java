package dev.hawser.examples.frameworks;

import dev.hawser.Counter;
import dev.hawser.frameworks.HawserVertx;
import dev.hawser.netty.HawserLoops;
import java.io.IOException;
import java.util.function.ToLongFunction;

enum Framework {
    GRPC,
    GRPC_SHADED,
    FLIGHT,
    REACTOR,
    VERTX,
    SPRING;

    /** An example that runs, and the counters of its loops. */
    record Running(Echo echo, ToLongFunction<Counter> counters) implements AutoCloseable {
        long count(Counter counter) {
            return counters.applyAsLong(counter);
        }

        @Override
        public void close() {
            echo.close();
        }
    }

    Running start(String host) throws IOException {
        ToLongFunction<Counter> shared = HawserLoops.shared().factory()::count;
        return switch (this) {
            case GRPC -> new Running(new GrpcEcho(host), shared);
            case GRPC_SHADED ->
                new Running(
                        new ShadedGrpcEcho(host),
                        dev.hawser.grpc.shaded.HawserLoops.shared().factory()::count);
            case FLIGHT -> new Running(new FlightEcho(host), shared);
            case REACTOR -> new Running(new ReactorEcho(host), shared);
            case VERTX -> {
                HawserVertx transport = HawserVertx.transport();
                yield new Running(new VertxEcho(host, transport), transport.factory()::count);
            }
            case SPRING -> {
                SpringEcho spring = new SpringEcho(host, "--spring.main.banner-mode=off");
                yield new Running(
                        spring, spring.context().getBean(HawserLoops.class).factory()::count);
            }
        };
    }
}
