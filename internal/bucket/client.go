package bucket

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"

	"github.com/sottodb/sotto/internal/storage"
)

const (
	// attempts ride out about ten seconds of throttling, or a restart.
	attempts = 8
	// answerTimeout is how long S3 may take to start an answer, or to go on with one.
	answerTimeout = 30 * time.Second
	// callTimeout bounds a call with its retries, but not the reading of an object.
	callTimeout = 2 * time.Minute
)

var maxBackoff = 2 * time.Second

// errCondition reports a conditional request that found the object changed.
var errCondition = errors.New("has changed")

// A Client calls S3 under one prefix of one bucket.
type Client struct {
	// Name is the bucket and the prefix, in one spelling.
	Name string

	s3             *s3.Client
	bucket, prefix string
}

var location = regexp.MustCompile(`^(?i:s3)://([a-z0-9][a-z0-9.-]{1,61}[a-z0-9])((?:/[\w=-][\w=.-]*)*)/?$`)

// Dial takes credentials, region and endpoint from where the AWS tools do. It makes no call.
func Dial(ctx context.Context, url string) (*Client, error) {
	parts := location.FindStringSubmatch(url)
	if parts == nil || len(url) > 512 {
		return nil, errors.New("a bucket's URL has the form s3://BUCKET/PREFIX: a bucket has 3 to 63 small letters, " +
			"digits, dots and hyphens, and a prefix has letters, digits and any of / _ - . =")
	}
	web := awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
		t.MaxIdleConnsPerHost, t.ResponseHeaderTimeout = 64, answerTimeout
	})
	settings, err := config.LoadDefaultConfig(ctx, config.WithHTTPClient(web), config.WithDefaultRegion("us-east-1"))
	if err != nil {
		return nil, fmt.Errorf("read the AWS settings: %w", err)
	}
	c := &Client{Name: parts[1] + parts[2], bucket: parts[1], prefix: strings.TrimPrefix(parts[2]+"/", "/")}
	c.s3 = s3.NewFromConfig(settings, func(o *s3.Options) {
		o.UsePathStyle = o.BaseEndpoint != nil // other stores seldom have a host name for each bucket
		o.DisableLogOutputChecksumValidationSkipped = true
		o.Retryer = newRetryer(retry.DefaultRetryables...)
	})
	return c, nil
}

func newRetryer(retryables ...retry.IsErrorRetryable) aws.Retryer {
	conflict := retry.RetryableHTTPStatusCode{Codes: map[int]struct{}{http.StatusConflict: {}}}
	return retry.NewStandard(func(o *retry.StandardOptions) {
		o.MaxAttempts, o.MaxBackoff, o.RateLimiter = attempts, maxBackoff, ratelimit.None
		o.Retryables = append([]retry.IsErrorRetryable{conflict}, retryables...)
	})
}

// Endpoint is the URL that the settings give in place of Amazon's, if any.
func (c *Client) Endpoint() string { return aws.ToString(c.s3.Options().BaseEndpoint) }

func (c *Client) url() string { return "s3://" + c.Name }

// explain turns S3's answer into one of storage's errors, errCondition, or a short refusal.
func (c *Client) explain(err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	status := 0
	if response, ok := errors.AsType[*awshttp.ResponseError](err); ok {
		status, err = response.HTTPStatusCode(), response.Err
	}
	switch refusal, answered := errors.AsType[smithy.APIError](err); {
	case !answered || status >= 500 || status == http.StatusTooManyRequests || status == http.StatusConflict:
		return fmt.Errorf("%s %w: %s", c.url(), storage.ErrUnavailable, err.Error())
	case refusal.ErrorCode() == "NoSuchBucket":
		return fmt.Errorf("there is no bucket %s: make it first", c.bucket)
	case status == http.StatusNotFound:
		return storage.ErrNotFound
	case status == http.StatusPreconditionFailed:
		return errCondition
	case status == http.StatusRequestedRangeNotSatisfiable:
		return fmt.Errorf("%w: the range starts after its end", storage.ErrDamaged)
	default:
		return fmt.Errorf("%s refused: %s: %s", c.url(), refusal.ErrorCode(), cmp.Or(refusal.ErrorMessage(), http.StatusText(status)))
	}
}

// put needs one request, as no object comes near the 5 GB that it may carry. So a
// process that dies leaves no parts behind.
func (c *Client) put(ctx context.Context, key string, data []byte) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	_, err := c.s3.PutObject(ctx, c.putting(key, data))
	return c.explain(err)
}

// putIf replaces the object with an ETag or, given none, makes a new one. It repeats only a
// request that S3 turned away: a repeat of one that was applied would seem to have lost a race.
func (c *Client) putIf(ctx context.Context, key, etag string, data []byte) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	in := c.putting(key, data)
	if etag == "" {
		in.IfNoneMatch = new("*")
	} else {
		in.IfMatch = &etag
	}
	_, err := c.s3.PutObject(ctx, in, func(o *s3.Options) {
		o.Retryer = newRetryer(retry.RetryableErrorCode{Codes: retry.DefaultThrottleErrorCodes})
	})
	return applied(c.explain(err))
}

func applied(err error) (bool, error) {
	if errors.Is(err, errCondition) || errors.Is(err, storage.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

func (c *Client) putting(key string, data []byte) *s3.PutObjectInput {
	return &s3.PutObjectInput{Bucket: &c.bucket, Key: new(c.prefix + key), Body: bytes.NewReader(data)}
}

// open starts to read an object, or the part that an HTTP range names.
func (c *Client) open(ctx context.Context, key string, part *string) (*s3.GetObjectOutput, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	d := &download{client: c, ctx: ctx, cancel: cancel, stalled: time.AfterFunc(callTimeout, func() { cancel(context.DeadlineExceeded) })}
	defer d.stalled.Stop()
	out, err := c.s3.GetObject(ctx, &s3.GetObjectInput{Bucket: &c.bucket, Key: new(c.prefix + key), Range: part})
	if err != nil {
		defer cancel(nil)
		return nil, d.explain(err)
	}
	d.body, out.Body = out.Body, d
	return out, nil
}

// A download may be read at any pace. One that stalls or is cut off must not pass for a short object.
type download struct {
	client  *Client
	body    io.ReadCloser
	ctx     context.Context
	cancel  context.CancelCauseFunc
	stalled *time.Timer
}

func (d *download) explain(err error) error {
	if errors.Is(err, context.Canceled) {
		err = cmp.Or(context.Cause(d.ctx), err)
	}
	return d.client.explain(err)
}

func (d *download) Read(p []byte) (int, error) {
	d.stalled.Reset(answerTimeout)
	defer d.stalled.Stop()
	n, err := d.body.Read(p)
	if err != io.EOF { //nolint:errorlint // only io.EOF itself is a clean end
		err = d.explain(err)
	}
	return n, err
}

func (d *download) Close() error {
	defer d.cancel(nil)
	return d.body.Close()
}

// read returns a small object.
func (c *Client) read(ctx context.Context, key string) (data []byte, etag string, _ error) {
	out, err := c.open(ctx, key, nil)
	if err != nil {
		return nil, "", err
	}
	defer out.Body.Close()
	data, err = io.ReadAll(out.Body)
	return data, aws.ToString(out.ETag), err
}

// An item describes an object or, without an ETag, a deeper prefix.
type item struct {
	name, etag string
	size       int64
	// age is by S3's clock alone.
	age time.Duration
}

func (c *Client) stat(ctx context.Context, key string) (item, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	out, err := c.s3.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &c.bucket, Key: new(c.prefix + key)})
	if err != nil {
		return item{}, c.explain(err)
	}
	now, _ := middleware.GetServerTime(out.ResultMetadata)
	return item{key, aws.ToString(out.ETag), aws.ToInt64(out.ContentLength), now.Sub(aws.ToTime(out.LastModified))}, nil
}

// list returns what is under a prefix, by the rest of its key, from as many pages as it takes.
// If shallow, a deeper prefix stands for all that is under it.
func (c *Client) list(ctx context.Context, under string, shallow bool) (items []item, _ error) {
	in := &s3.ListObjectsV2Input{Bucket: &c.bucket, Prefix: new(c.prefix + under)}
	if shallow {
		in.Delimiter = new("/")
	}
	rest := func(key *string) string {
		return strings.TrimSuffix(strings.TrimPrefix(aws.ToString(key), *in.Prefix), "/")
	}
	for pages := s3.NewListObjectsV2Paginator(c.s3, in); pages.HasMorePages(); {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		page, err := pages.NextPage(ctx)
		cancel()
		if err != nil {
			return nil, c.explain(err)
		}
		now, _ := middleware.GetServerTime(page.ResultMetadata)
		for _, o := range page.Contents {
			if !strings.HasSuffix(aws.ToString(o.Key), "/") { // consoles make such objects, to show a folder
				items = append(items, item{rest(o.Key), aws.ToString(o.ETag), aws.ToInt64(o.Size), now.Sub(aws.ToTime(o.LastModified))})
			}
		}
		for _, deeper := range page.CommonPrefixes {
			items = append(items, item{name: rest(deeper.Prefix)})
		}
	}
	return items, nil
}

// names is list for the names alone, in byte order.
func (c *Client) names(ctx context.Context, under string) (names []string, _ error) {
	items, err := c.list(ctx, under, true)
	for _, item := range items {
		names = append(names, item.name)
	}
	slices.Sort(names)
	return names, err
}

// remove deletes an object, if it has an ETag or whatever it has. It succeeds if the object is gone.
func (c *Client) remove(ctx context.Context, key string, etag *string) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	_, err := c.s3.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &c.bucket, Key: new(c.prefix + key), IfMatch: etag})
	if err = c.explain(err); errors.Is(err, storage.ErrNotFound) {
		return nil
	}
	return err
}
