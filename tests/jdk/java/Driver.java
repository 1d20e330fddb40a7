import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import java.util.concurrent.Callable;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.RejectedExecutionHandler;
import java.util.concurrent.RunnableFuture;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/** Reads one step a line, applies it to a ThreadPoolExecutor, and answers with its next quiet point. */
final class Driver extends ThreadPoolExecutor {
    @SuppressWarnings("serial")
    private static final class Endless extends RuntimeException {}

    /** The JDK's own policy, stopped before its retries overflow the stack. */
    private static final class DiscardOldest extends DiscardOldestPolicy {
        private int depth;

        @Override
        public void rejectedExecution(Runnable task, ThreadPoolExecutor executor) {
            try {
                if (++depth > 50) {
                    throw new Endless();
                }
                super.rejectedExecution(task, executor);
            } finally {
                depth--;
            }
        }
    }

    private final Crew crew;
    private final List<Job> jobs = new ArrayList<>();
    private final AtomicInteger failuresHooked = new AtomicInteger();
    private final AtomicInteger terminations = new AtomicInteger();

    private Driver(String[] words, Crew crew) {
        super(number(words[3]), number(words[4]), number(words[5]), TimeUnit.SECONDS,
                new WatchedQueue(words[1], number(words[2]), crew), crew, policy(words[6]));
        this.crew = crew;
    }

    public static void main(String[] arguments) throws Exception {
        System.out.println(Runtime.version());
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        Driver driver = null;
        for (String line; (line = input.readLine()) != null; ) {
            String[] words = line.split(" ");
            String answer = "ok";
            if (words[0].equals("new")) {
                driver = new Driver(words, new Crew());
            } else {
                answer = driver.answer(words);
            }
            driver.crew.awaitQuiet();
            System.out.println(driver.snapshot(answer));
        }
    }

    private static int number(String word) {
        return Integer.parseInt(word);
    }

    private static RejectedExecutionHandler policy(String name) {
        return switch (name) {
            case "Abort" -> new AbortPolicy();
            case "CallerRuns" -> new CallerRunsPolicy();
            case "Discard" -> new DiscardPolicy();
            case "DiscardOldest" -> new DiscardOldest();
            default -> throw new AssertionError(name);
        };
    }

    private String answer(String[] words) throws InterruptedException {
        try {
            return apply(words);
        } catch (RejectedExecutionException rejected) {
            return isShutdown() ? "ShutDown" : "Saturated";
        } catch (IllegalArgumentException invalid) {
            return "invalid";
        } catch (Job.Failure failure) {
            return "failed";
        } catch (Endless endless) {
            return "endless";
        }
    }

    private String apply(String[] words) throws InterruptedException {
        switch (words[0]) {
            case "execute" -> execute(newJob(words));
            case "submit" -> {
                Job job = newJob(words);
                job.future = (Job.Tracked<?>) submit((Callable<Integer>) job);
            }
            case "release" -> job(words[1]).release();
            case "cancel" -> {
                return String.valueOf(job(words[1]).future.cancel(true));
            }
            case "core" -> setCorePoolSize(number(words[1]));
            case "max" -> setMaximumPoolSize(number(words[1]));
            case "resize" -> resize(number(words[1]), number(words[2]));
            case "keep-alive" -> setKeepAliveTime(number(words[1]), TimeUnit.SECONDS);
            case "core-timeout" -> allowCoreThreadTimeOut(Boolean.parseBoolean(words[1]));
            case "policy" -> setRejectedExecutionHandler(policy(words[1]));
            case "prestart" -> {
                return String.valueOf(words[1].equals("all") ? prestartAllCoreThreads() : prestartCoreThread() ? 1 : 0);
            }
            case "expire" -> crew.expire();
            case "shutdown" -> shutdown();
            case "shutdown-now" -> {
                return shutdownNow().stream().map(task -> Job.of(task).id).toList().toString();
            }
            case "await-termination" -> {
                return String.valueOf(awaitTermination(0, TimeUnit.SECONDS));
            }
            // No script has the last two. They bring the executor into line after a departure.
            case "remove" -> remove(job(words[1]).task());
            case "requeue" -> {
                getQueue().clear();
                for (int word = 1; word < words.length; word++) {
                    getQueue().add(job(words[word]).task());
                }
            }
            default -> throw new AssertionError(words[0]);
        }
        return "ok";
    }

    private void resize(int core, int max) {
        // Each call must leave a valid pair.
        if (max < getCorePoolSize()) {
            setCorePoolSize(core);
        }
        setMaximumPoolSize(max);
        setCorePoolSize(core);
    }

    private Job newJob(String[] words) {
        Job job = new Job(jobs.size(), number(words[1]), words[2].equals("fails"));
        jobs.add(job);
        return job;
    }

    private Job job(String id) {
        return jobs.get(number(id));
    }

    private String snapshot(String answer) throws InterruptedException {
        StringJoiner line = new StringJoiner(";");
        String state = isTerminated() ? "Terminated" : isShutdown() ? "Terminating" : "Running";
        for (Object field : List.of(answer, state, getCorePoolSize(), getMaximumPoolSize(), getPoolSize(),
                getActiveCount(), getLargestPoolSize(), getQueue().size(), getCompletedTaskCount(),
                failuresHooked, terminations)) {
            line.add(field.toString());
        }
        for (Job job : jobs) {
            String phase = job.phase != null ? job.phase : getQueue().contains(job.task()) ? "Waiting" : "Dropped";
            line.add(phase).add(job.outcome());
        }
        return line.toString();
    }

    @Override
    protected <T> RunnableFuture<T> newTaskFor(Callable<T> body) {
        return new Job.Tracked<>(body);
    }

    @Override
    protected void afterExecute(Runnable task, Throwable failure) {
        failuresHooked.addAndGet(failure == null ? 0 : 1);
    }

    @Override
    protected void terminated() {
        terminations.incrementAndGet();
    }
}
