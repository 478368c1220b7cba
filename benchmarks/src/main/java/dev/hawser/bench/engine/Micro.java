package dev.hawser.bench.engine;

import dev.hawser.HawserException;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Warmup;

/** The same under JMH, on this machine's own CPU. */
@State(Scope.Thread)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@Warmup(iterations = 3, time = 1)
@Measurement(iterations = 5, time = 1)
@Fork(
        value = 1,
        jvmArgs = {"--enable-native-access=ALL-UNNAMED", "--sun-misc-unsafe-memory-access=allow", "-XX:+UseSerialGC"})
public class Micro {
    private final Engine engine = Engine.connected();

    @Benchmark
    public void alone() throws HawserException {
        engine.sendAlone();
    }

    @Benchmark
    @OperationsPerInvocation(Engine.STREAM)
    public void inAStream() throws HawserException {
        engine.sendStream();
    }

    @Benchmark
    public long foreignCall() {
        return ForeignCall.make();
    }
}
