package dev.hawser.spring;

import dev.hawser.micrometer.HawserMetrics;
import dev.hawser.netty.HawserLoops;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBooleanProperty;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.ConfigurableEnvironment;

/** Puts the web server on Hawser, unless {@code hawser.enabled} is false. Every other {@code hawser.*} property is an option. */
@AutoConfiguration
public final class HawserAutoConfiguration {
    private HawserAutoConfiguration() {}

    /** With Hawser turned off, a client that opts in stays as it is. */
    @Bean
    @ConditionalOnBooleanProperty(name = "hawser.enabled", havingValue = false)
    static HawserWebClient ordinaryWebClient() {
        return new HawserWebClient(null);
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnBooleanProperty(name = "hawser.enabled", matchIfMissing = true)
    static final class Enabled {
        @Bean
        @ConditionalOnMissingBean
        HawserLoops hawserLoops(ConfigurableEnvironment environment) {
            return HawserLoops.open(Properties.read(environment));
        }

        @Bean
        ServerOnHawser serverOnHawser(HawserLoops loops) {
            return new ServerOnHawser(loops);
        }

        @Bean
        HawserWebClient hawserWebClient(HawserLoops loops) {
            return new HawserWebClient(loops);
        }

        @Bean
        HawserMetrics hawserMetrics(HawserLoops loops) {
            return HawserMetrics.of(loops.factory()::count, loops.factory()::resources);
        }
    }
}
