// This program uses each name that the release e8ff1a2 exported, with its type. Never edit a line of it.
package main

import (
	"context"
	"log/slog"
	"time"

	"argocd-helm-lifecycle/internal/kube"
	"argocd-helm-lifecycle/internal/manifest"
	"argocd-helm-lifecycle/plugin"
	"argocd-helm-lifecycle/plugin/application"
	"argocd-helm-lifecycle/plugin/chart"
	"argocd-helm-lifecycle/plugin/lookup"
	"argocd-helm-lifecycle/plugin/request"
	"argocd-helm-lifecycle/plugin/revision"
	"argocd-helm-lifecycle/plugin/store"
	"argocd-helm-lifecycle/plugin/watch"
	"argocd-helm-lifecycle/translate"
	"argocd-helm-lifecycle/translate/sequence"
)

func main() {}

// Package plugin.
var (
	_ plugin.Adoption
	_ store.Store              = new(plugin.Adoption).Store
	_ *application.Application = new(plugin.Adoption).App
	_ *kube.Client             = new(plugin.Adoption).Destination
	_ string                   = new(plugin.Adoption).Release
	_ bool                     = new(plugin.Adoption).Force
	_ plugin.Adopted
	_ string                                                         = new(plugin.Adopted).Release
	_ int                                                            = new(plugin.Adopted).Revision
	_ int                                                            = new(plugin.Adopted).Copied
	_ func(plugin.Adoption, context.Context) (plugin.Adopted, error) = (plugin.Adoption).Run
	_ plugin.Description
	_ store.Release      = new(plugin.Description).Release
	_ []plugin.Revision  = new(plugin.Description).Revisions
	_                    = new(plugin.Description).Next
	_ int                = new(plugin.Description).Next.Revision
	_ revision.Operation = new(plugin.Description).Next.Event
	_ string             = new(plugin.Description).Next.Reason
	_ int                = new(plugin.Description).LookupBase
	_ []string           = new(plugin.Description).Lookups
	_ plugin.Revision
	_ int                                                                                              = new(plugin.Revision).Number
	_ revision.Operation                                                                               = new(plugin.Revision).Operation
	_ string                                                                                           = new(plugin.Revision).State
	_ bool                                                                                             = new(plugin.Revision).Stored
	_ string                                                                                           = new(plugin.Revision).Chart
	_ string                                                                                           = new(plugin.Revision).Commit
	_ time.Time                                                                                        = new(plugin.Revision).StoredAt
	_ func(context.Context, store.Store, *application.Application) ([]*plugin.Description, error)      = plugin.Describe
	_ func(context.Context, *request.Request, store.Store, plugin.Settings) ([]manifest.Object, error) = plugin.Generate
	_ plugin.Offline
	_ *chart.Chart                                                                      = new(plugin.Offline).Chart
	_ func(context.Context, *request.Request, plugin.Settings) (*plugin.Offline, error) = plugin.LoadOffline
	_ func(*plugin.Offline, int, string) ([]manifest.Object, error)                     = (*plugin.Offline).Render
	_ func(*plugin.Offline, int, string) (*translate.Plan, error)                       = (*plugin.Offline).Plan
	_ plugin.Settings
	_ string                                             = new(plugin.Settings).Image
	_ string                                             = new(plugin.Settings).PodPatch
	_ lookup.Policy                                      = new(plugin.Settings).Lookup
	_ time.Duration                                      = new(plugin.Settings).RenderTimeout
	_ int64                                              = new(plugin.Settings).MemoryLimit
	_ func(func(string) string) (plugin.Settings, error) = plugin.ReadSettings
)

// Package plugin/application.
var (
	_ application.Application
	_            = new(application.Application).Metadata
	_ string     = new(application.Application).Metadata.Name
	_ string     = new(application.Application).Metadata.Namespace
	_ string     = new(application.Application).Metadata.UID
	_ int64      = new(application.Application).Metadata.Generation
	_ time.Time  = new(application.Application).Metadata.Created
	_ *time.Time = new(application.Application).Metadata.Deleted
	_ []string   = new(application.Application).Metadata.Finalizers
	_            = new(application.Application).Metadata.Annotations
	_ string     = new(application.Application).Metadata.Annotations.GeneratePaths
	_            = new(application.Application).Spec
	_            = new(application.Application).Operation
	_            = new(application.Application).State
	_ application.Destination
	_ string                                                                        = new(application.Destination).Server
	_ string                                                                        = new(application.Destination).Name
	_ string                                                                        = new(application.Destination).Namespace
	_                                                                               = application.LocalCluster
	_ func(application.Destination) string                                          = (application.Destination).Cluster
	_ func(context.Context, *kube.Client, string) (*application.Application, error) = application.Get
	_ func(*application.Application, string) string                                 = (*application.Application).Instance
	_ func(*application.Application) string                                         = (*application.Application).Project
	_ func(*application.Application, context.Context, *kube.Client) error           = (*application.Application).HardRefresh
	_ func(*application.Application, *request.Request) string                       = (*application.Application).Mismatch
	_ application.Marks
	_                                                  = new(application.Marks).Facts
	_                                                  = new(application.Marks).Answer
	_                                                  = new(application.Marks).Entries
	_ func(*application.Application) application.Marks = (*application.Application).Marks
	_ func(*application.Application) bool              = (*application.Application).AwaitsInstall
	_ func(*application.Application) []string          = (*application.Application).Releases
	_ func(*application.Application) time.Time         = (*application.Application).LastSync
	_                                                  = application.PluginName
	_ application.Source
	_ string                                                      = new(application.Source).RepoURL
	_ string                                                      = new(application.Source).Path
	_ string                                                      = new(application.Source).Chart
	_                                                             = new(application.Source).Helm
	_                                                             = new(application.Source).Plugin
	_ func(application.Source) bool                               = (application.Source).Ours
	_ func(application.Source, string) string                     = (application.Source).Parameter
	_ func(*application.Application, application.Source) string   = (*application.Application).ReleaseName
	_ func(*application.Application, application.Source) string   = (*application.Application).Release
	_ func(*application.Application) []application.Source         = (*application.Application).Sources
	_ func(*application.Application) []application.Source         = (*application.Application).Charts
	_ func(*application.Application, string) []application.Source = (*application.Application).SourcesOf
	_ func(*application.Application) bool                         = (*application.Application).UsesPlugin
	_                                                             = application.AwaitingComparison
	_ func(*application.Application, string) revision.Status      = (*application.Application).Status
	_ func(*application.Application, string) revision.Record      = (*application.Application).Target
	_ func(*application.Application) []manifest.Object            = (*application.Application).Objects
)

// Package plugin/chart.
var (
	_ func(*chart.Chart) string = (*chart.Chart).Digest
	_ chart.Chart
	_ func(*chart.Source, context.Context) (*chart.Chart, error) = (*chart.Source).Load
	_ func(*chart.Chart) bool                                    = (*chart.Chart).Pinned
	_ func(*chart.Chart) string                                  = (*chart.Chart).Label
	_ chart.Query
	_ string = new(chart.Query).APIVersion
	_ string = new(chart.Query).Kind
	_ string = new(chart.Query).Namespace
	_ string = new(chart.Query).Name
	_ chart.Lookup
	_ chart.Release
	_ int                                                          = new(chart.Release).Revision
	_ bool                                                         = new(chart.Release).Install
	_ chart.Lookup                                                 = new(chart.Release).Lookup
	_ func(*chart.Chart, chart.Release) ([]manifest.Object, error) = (*chart.Chart).Render
	_ chart.Fetcher
	_ func(chart.Fetcher, context.Context, string, string, string) ([]byte, error) = chart.Fetcher.Chart
	_ func(chart.Fetcher, context.Context, string) ([]byte, error)                 = chart.Fetcher.File
	_ chart.Source
	_ func(context.Context, *request.Request, chart.Fetcher) (*chart.Source, error) = chart.Read
	_ func(*chart.Source) string                                                    = (*chart.Source).Fingerprint
)

// Package plugin/lookup.
var (
	_ lookup.Policy
	_ []string = new(lookup.Policy).Namespaces
	_ []string = new(lookup.Policy).ClusterKinds
	_ string   = new(lookup.Policy).Kubeconfig
	_ string   = new(lookup.Policy).Store
	_ lookup.Live
	_ func(*kube.Client, application.Destination, lookup.Policy) *lookup.Live     = lookup.NewLive
	_ func(*lookup.Live, context.Context, chart.Query) ([]manifest.Fields, error) = (*lookup.Live).Find
	_ func(*lookup.Live, context.Context, string, string) (int, error)            = (*lookup.Live).HelmRevision
	_ func(context.Context, *kube.Client, string, string) (string, int, error)    = lookup.HelmRelease
	_ lookup.Resolver
	_ *lookup.Live                                         = new(lookup.Resolver).Live
	_ *lookup.Stored                                       = new(lookup.Resolver).Stored
	_ bool                                                 = new(lookup.Resolver).Missed
	_ func(*lookup.Resolver, context.Context) chart.Lookup = (*lookup.Resolver).Lookup
	_ func(*lookup.Resolver) []string                      = (*lookup.Resolver).Log
	_ func(chart.Query) string                             = lookup.Describe
	_ lookup.Stored
	_ revision.Contents                                                             = new(lookup.Stored).Contents
	_ string                                                                        = new(lookup.Stored).Home
	_ func(context.Context, revision.Record) ([]manifest.Object, error)             = new(lookup.Stored).Open
	_ func(*lookup.Stored, context.Context, chart.Query) ([]manifest.Fields, error) = (*lookup.Stored).Find
)

// Package plugin/request.
var (
	_ request.Parameters
	_ string              = new(request.Parameters).ReleaseName
	_ string              = new(request.Parameters).ReleaseID
	_ string              = new(request.Parameters).Namespace
	_ string              = new(request.Parameters).KubeVersion
	_ string              = new(request.Parameters).Chart
	_ string              = new(request.Parameters).ChartRepo
	_ string              = new(request.Parameters).ChartVersion
	_ []string            = new(request.Parameters).ValuesFiles
	_ []string            = new(request.Parameters).APIVersions
	_ []string            = new(request.Parameters).HookFiles
	_ string              = new(request.Parameters).Values
	_ string              = new(request.Parameters).Kustomize
	_ request.Assignments = new(request.Parameters).Set
	_ request.Assignments = new(request.Parameters).SetString
	_ request.Assignments = new(request.Parameters).SetFile
	_ bool                = new(request.Parameters).IgnoreMissingValuesFiles
	_ bool                = new(request.Parameters).SkipCRDs
	_ bool                = new(request.Parameters).SkipSchemaValidation
	_ bool                = new(request.Parameters).Wait
	_ bool                = new(request.Parameters).Sequence
	_ bool                = new(request.Parameters).Tests
	_ int                 = new(request.Parameters).HookParallelism
	_ time.Duration       = new(request.Parameters).Timeout
	_ string              = new(request.Parameters).RevisionTrigger
	_ string              = new(request.Parameters).Rerun
	_ string              = new(request.Parameters).Reinstall
	_ int                 = new(request.Parameters).AdoptRevision
	_ bool                = new(request.Parameters).AlwaysInstall
	_ bool                = new(request.Parameters).RollbackOnRevert
	_ request.Assignments
	_                           = request.TriggerChange
	_                           = request.TriggerCommit
	_ func() request.Parameters = request.Defaults
	_ request.Parameter
	_ string                                        = new(request.Parameter).Name
	_ string                                        = new(request.Parameter).Help
	_ any                                           = new(request.Parameter).Value
	_ func(*request.Parameters) []request.Parameter = (*request.Parameters).Declare
	_ func(request.Parameter, string) error         = (request.Parameter).Set
	_ func(request.Parameter) string                = (request.Parameter).String
	_ func(request.Parameter) string                = (request.Parameter).Type
	_ func(*request.Parameters) error               = (*request.Parameters).Validate
	_ func(*request.Parameters) string              = (*request.Parameters).Release
	_ request.Request
	_ string                                                     = new(request.Request).App
	_ string                                                     = new(request.Request).Project
	_ string                                                     = new(request.Request).Destination
	_ string                                                     = new(request.Request).RepoURL
	_ string                                                     = new(request.Request).Commit
	_ string                                                     = new(request.Request).ClusterVersion
	_ []string                                                   = new(request.Request).ClusterAPIs
	_ request.Tree                                               = new(request.Request).Tree
	_ string                                                     = new(request.Request).Archive
	_ request.Assignments                                        = new(request.Request).SetJSON
	_ request.Assignments                                        = new(request.Request).SetLiteral
	_ request.Parameters                                         = new(request.Request).Parameters
	_ func(func(string) string, string) (request.Request, error) = request.FromEnv
	_ func(*request.Request) string                              = (*request.Request).Home
	_ func(string) (string, string)                              = request.SplitApp
	_ request.Tree
	_ string                                     = new(request.Tree).Dir
	_ func(string) (request.Tree, error)         = request.LocalTree
	_ func(request.Tree, string) (string, error) = (request.Tree).Locate
	_ func(request.Tree, string) (string, error) = (request.Tree).Follow
	_ func(request.Tree, string) string          = (request.Tree).Name
	_ request.Given
	_ string            = new(request.Given).Name
	_ string            = new(request.Given).String
	_ []string          = new(request.Given).Array
	_ map[string]string = new(request.Given).Map
	_ request.Announcement
	_ string                        = new(request.Announcement).Name
	_ string                        = new(request.Announcement).Title
	_ string                        = new(request.Announcement).Tooltip
	_ string                        = new(request.Announcement).ItemType
	_ string                        = new(request.Announcement).CollectionType
	_ string                        = new(request.Announcement).String
	_ func() []request.Announcement = request.Announce
)

// Package plugin/revision.
var (
	_ revision.Question
	_ revision.Inputs = new(revision.Question).Inputs
	_ string          = new(revision.Question).Commit
	_ int             = new(revision.Question).Adopted
	_ bool            = new(revision.Question).RollbackOnRevert
	_ revision.Decision
	_ revision.Record                                                                      = new(revision.Decision).Record
	_ revision.Operation                                                                   = new(revision.Decision).Event
	_ string                                                                               = new(revision.Decision).Reason
	_ bool                                                                                 = new(revision.Decision).Used
	_ revision.Record                                                                      = new(revision.Decision).RevertsTo
	_ revision.Record                                                                      = new(revision.Decision).Since
	_ revision.Contents                                                                    = new(revision.Decision).Contents
	_ bool                                                                                 = new(revision.Decision).Unverified
	_                                                                                      = revision.ErrInstalling
	_ func(revision.Ledger, revision.Status, revision.Question) (revision.Decision, error) = (revision.Ledger).Decide
	_ revision.Ledger
	_ string            = new(revision.Ledger).Life
	_ string            = new(revision.Ledger).UID
	_ time.Time         = new(revision.Ledger).Created
	_ int64             = new(revision.Ledger).Generation
	_ bool              = new(revision.Ledger).Ended
	_ bool              = new(revision.Ledger).Installed
	_ []string          = new(revision.Ledger).Reinstalls
	_ []revision.Use    = new(revision.Ledger).Uses
	_ int               = new(revision.Ledger).Floor
	_ revision.Record   = new(revision.Ledger).Last
	_ revision.Record   = new(revision.Ledger).Synced
	_ revision.Contents = new(revision.Ledger).Contents
	_ bool              = new(revision.Ledger).SeenLive
	_ *revision.Vacancy = new(revision.Ledger).Vacancy
	_ int               = new(revision.Ledger).Syncs
	_ int               = new(revision.Ledger).Prior
	_ string            = new(revision.Ledger).Folded
	_ time.Time         = new(revision.Ledger).Finished
	_ revision.Use
	_ revision.Record = new(revision.Use).Record
	_ bool            = new(revision.Use).Done
	_ revision.Contents
	_ revision.Record                  = new(revision.Contents).Applied
	_ map[manifest.Key]revision.Record = new(revision.Contents).Owners
	_ revision.Vacancy
	_ int                                                                                   = new(revision.Vacancy).Floor
	_ bool                                                                                  = new(revision.Vacancy).Deferred
	_ func(string) revision.Ledger                                                          = revision.NewLedger
	_ func(revision.Ledger, int, string, []manifest.Key) (revision.Ledger, revision.Record) = (revision.Ledger).Adopt
	_ func(revision.Ledger) []revision.Record                                               = (revision.Ledger).InUse
	_ func(revision.Ledger) string                                                          = (revision.Ledger).Verdict
	_ func(revision.Ledger, revision.Status) revision.Ledger                                = (revision.Ledger).Observe
	_ revision.Operation
	_ = revision.Install
	_ = revision.Upgrade
	_ = revision.Rollback
	_ = revision.Adopted
	_ revision.Inputs
	_ string              = new(revision.Inputs).Digest
	_ string              = new(revision.Inputs).Rerun
	_ string              = new(revision.Inputs).Reinstall
	_ func(string) string = revision.Token
	_ revision.Record
	_ int                                          = new(revision.Record).Number
	_ revision.Operation                           = new(revision.Record).Operation
	_ revision.Inputs                              = new(revision.Record).Inputs
	_ string                                       = new(revision.Record).Life
	_ string                                       = new(revision.Record).Basis
	_                                              = revision.RecordPrefix
	_                                              = revision.AttemptPrefix
	_ func(revision.Record) bool                   = (revision.Record).IsZero
	_ func(revision.Record) string                 = (revision.Record).String
	_ func(revision.Record, string, string) string = (revision.Record).Name
	_ func(string, string, string) revision.Record = revision.ParseName
	_ func(string) string                          = revision.ReleaseIn
	_ func(revision.Record) ([]byte, error)        = (revision.Record).MarshalText
	_ func(*revision.Record, []byte) error         = (*revision.Record).UnmarshalText
	_ revision.Status
	_ string              = new(revision.Status).UID
	_ time.Time           = new(revision.Status).Created
	_ int64               = new(revision.Status).Generation
	_ bool                = new(revision.Status).Automated
	_ revision.Deletion   = new(revision.Status).Deletion
	_ revision.Comparison = new(revision.Status).Comparison
	_ time.Time           = new(revision.Status).ComparedAt
	_ revision.Record     = new(revision.Status).Live
	_ []manifest.Key      = new(revision.Status).LiveHooks
	_ revision.Presence   = new(revision.Status).Presence
	_ int                 = new(revision.Status).Syncs
	_ bool                = new(revision.Status).NoHistory
	_ bool                = new(revision.Status).Native
	_ bool                = new(revision.Status).Busy
	_ []string            = new(revision.Status).Commits
	_ bool                = new(revision.Status).RollingBack
	_ *revision.Sync      = new(revision.Status).Sync
	_ revision.Deletion
	_ = revision.NotDeleted
	_ = revision.Blocked
	_ = revision.Cascading
	_ = revision.Leaving
	_ revision.Comparison
	_ = revision.Current
	_ = revision.NotYet
	_ = revision.OtherNamespace
	_ = revision.OtherCluster
	_ revision.Presence
	_ = revision.Unknown
	_ = revision.Present
	_ = revision.Missing
	_ revision.Sync
	_ time.Time       = new(revision.Sync).Started
	_ time.Time       = new(revision.Sync).Finished
	_ bool            = new(revision.Sync).Running
	_ bool            = new(revision.Sync).Succeeded
	_ bool            = new(revision.Sync).Whole
	_ bool            = new(revision.Sync).Hooks
	_ bool            = new(revision.Sync).Rollback
	_ bool            = new(revision.Sync).InHistory
	_ revision.Record = new(revision.Sync).Record
	_ bool            = new(revision.Sync).Removed
	_ []manifest.Key  = new(revision.Sync).Applied
	_ []manifest.Key  = new(revision.Sync).AppliedHooks
	_ []manifest.Key  = new(revision.Sync).Pruned
	_ []manifest.Key  = new(revision.Sync).Kept
)

// Package plugin/store.
var (
	_ store.Entry
	_ revision.Record   = new(store.Entry).Record
	_ string            = new(store.Entry).Chart
	_ string            = new(store.Entry).Commit
	_ []string          = new(store.Entry).Lookups
	_ []manifest.Object = new(store.Entry).Objects
	_ store.State
	_ store.Release    = new(store.State).Release
	_ revision.Ledger  = new(store.State).Ledger
	_ []store.Shortcut = new(store.State).Shortcuts
	_ store.Shortcut
	_ string                                                                                            = new(store.Shortcut).Fingerprint
	_ string                                                                                            = new(store.Shortcut).Digest
	_ func(*store.State, string) string                                                                 = (*store.State).Digest
	_ func(*store.State, store.Shortcut)                                                                = (*store.State).Remember
	_ func(store.Store, context.Context, store.Release) (*store.State, error)                           = (store.Store).State
	_ func(store.Store, context.Context, store.Release, bool, func(*store.State)) (*store.State, error) = (store.Store).Update
	_ func(store.Store, context.Context, string) ([]*store.State, error)                                = (store.Store).States
	_ store.Report
	_ time.Time                                                 = new(store.Report).Time
	_ int                                                       = new(store.Report).Applications
	_ int                                                       = new(store.Report).Cached
	_ string                                                    = new(store.Report).Error
	_ func(store.Store, context.Context, store.Report) error    = (store.Store).PutReport
	_ func(store.Store, context.Context) (*store.Report, error) = (store.Store).Report
	_ store.Store
	_ *kube.Client                     = new(store.Store).Client
	_ string                           = new(store.Store).Namespace
	_                                  = store.NamespaceVariable
	_ func(func(string) string) string = store.Namespace
	_ store.Release
	_ string                                                                                   = new(store.Release).App
	_ string                                                                                   = new(store.Release).Cluster
	_ string                                                                                   = new(store.Release).Namespace
	_ string                                                                                   = new(store.Release).Name
	_ func(store.Store, *application.Application, string) store.Release                        = (store.Store).ReleaseOf
	_ func(store.Store, context.Context, store.Release, revision.Record) (*store.Entry, error) = (store.Store).Entry
	_ func(store.Store, context.Context, store.Release, *store.Entry) (*store.Entry, error)    = (store.Store).Add
	_ store.Stored
	_ revision.Record                                                            = new(store.Stored).Record
	_ time.Time                                                                  = new(store.Stored).Created
	_ func(store.Store, context.Context, store.Release) ([]store.Stored, error)  = (store.Store).Entries
	_ func(store.Store, context.Context, *store.State, ...revision.Record) error = (store.Store).Trim
	_ func(store.Store, context.Context, store.Release) error                    = (store.Store).Drop
)

// Package plugin/watch.
var (
	_ watch.Cache
	_ func(*watch.Cache, context.Context, []string) (map[string]int, error) = (*watch.Cache).Evict
	_ func(*watch.Cache, context.Context) (map[string]int, error)           = (*watch.Cache).Count
	_ func(*watch.Cache, context.Context) (string, error)                   = (*watch.Cache).ServerID
	_ watch.RedisConfig
	_ string                                               = new(watch.RedisConfig).Address
	_ string                                               = new(watch.RedisConfig).Master
	_ string                                               = new(watch.RedisConfig).KeyPrefix
	_ []string                                             = new(watch.RedisConfig).Sentinels
	_ int                                                  = new(watch.RedisConfig).DB
	_ bool                                                 = new(watch.RedisConfig).TLS
	_ bool                                                 = new(watch.RedisConfig).SkipVerify
	_ string                                               = new(watch.RedisConfig).CAFile
	_ string                                               = new(watch.RedisConfig).CertificateFile
	_ string                                               = new(watch.RedisConfig).KeyFile
	_ func(func(string) string) (watch.RedisConfig, error) = watch.RedisFromEnv
	_ func(watch.RedisConfig) (*watch.Cache, error)        = (watch.RedisConfig).Open
	_ watch.Watcher
	_ func(store.Store, *watch.Cache, int, *slog.Logger) *watch.Watcher = watch.New
	_ func(*watch.Watcher, context.Context, string) error               = (*watch.Watcher).Run
)

// Package translate.
var (
	_ func(*translate.Plan) ([]manifest.Object, error) = (*translate.Plan).Objects
	_ func(translate.Cleanup) string                   = (translate.Cleanup).String
	_ func(manifest.Object) []string                   = translate.Events
	_ func(manifest.Object) bool                       = translate.IsResource
	_ func(manifest.Object) bool                       = translate.Outlasts
	_ func(manifest.Object) bool                       = translate.Kept
	_ func([]manifest.Object) bool                     = translate.EventMatters
	_                                                  = translate.HeldAnnotation
	_                                                  = translate.Gate
	_ translate.Held
	_ *int64                      = new(translate.Held).Parallelism
	_ *int64                      = new(translate.Held).Deadline
	_ func(translate.Held) string = (translate.Held).String
	_ func(manifest.Object) bool  = translate.IsWorkload
	_ translate.Options
	_ string             = new(translate.Options).Event
	_ string             = new(translate.Options).Release
	_ string             = new(translate.Options).Namespace
	_ string             = new(translate.Options).Record
	_ string             = new(translate.Options).Attempt
	_ bool               = new(translate.Options).Wait
	_ bool               = new(translate.Options).Tests
	_ bool               = new(translate.Options).Sequence
	_ int                = new(translate.Options).Parallelism
	_ time.Duration      = new(translate.Options).Timeout
	_ string             = new(translate.Options).Image
	_ string             = new(translate.Options).PodPatch
	_ translate.Baseline = new(translate.Options).Baseline
	_                    = translate.Delete
	_ translate.Stage
	_ = translate.Pre
	_ = translate.Resources
	_ = translate.Post
	_ = translate.Test
	_ = translate.PreDelete
	_ = translate.PostDelete
	_ translate.Phase
	_ = translate.PreSyncPhase
	_ = translate.SyncPhase
	_ = translate.PostSyncPhase
	_ = translate.PreDeletePhase
	_ = translate.PostDeletePhase
	_ translate.Role
	_ = translate.Resource
	_ = translate.HelmHook
	_ = translate.ArgoHook
	_ = translate.Added
	_ translate.Cleanup
	_ bool = new(translate.Cleanup).BeforeCreation
	_ bool = new(translate.Cleanup).OnSuccess
	_ bool = new(translate.Cleanup).OnFailure
	_ translate.Item
	_ manifest.Object   = new(translate.Item).Object
	_ string            = new(translate.Item).Name
	_ translate.Role    = new(translate.Item).Role
	_ translate.Stage   = new(translate.Item).Stage
	_ []translate.Phase = new(translate.Item).Phases
	_ int               = new(translate.Item).Wave
	_ int               = new(translate.Item).Step
	_ translate.Cleanup = new(translate.Item).Cleanup
	_ bool              = new(translate.Item).Held
	_ bool              = new(translate.Item).Shared
	_ bool              = new(translate.Item).Stays
	_ bool              = new(translate.Item).Permanent
	_ []string          = new(translate.Item).Notes
	_ translate.Skipped
	_ manifest.Object = new(translate.Skipped).Object
	_ string          = new(translate.Skipped).Reason
	_ translate.Plan
	_ translate.Options                                                   = new(translate.Plan).Options
	_ []*translate.Item                                                   = new(translate.Plan).Items
	_ []translate.Skipped                                                 = new(translate.Plan).Skipped
	_ func([]manifest.Object, translate.Options) (*translate.Plan, error) = translate.Build
	_ func(*translate.Item) bool                                          = (*translate.Item).Runs
	_ func(manifest.Object) bool                                          = translate.Runs
	_ func(*translate.Item) string                                        = (*translate.Item).String
	_ func(*translate.Plan, string) error                                 = (*translate.Plan).Block
	_                                                                     = translate.PreviewKind
	_ func(*translate.Item, translate.Phase) bool                         = (*translate.Item).In
	_ func(translate.Stage) translate.Phase                               = translate.DeletePhase
	_ translate.Position
	_ translate.Phase                                  = new(translate.Position).Phase
	_ int                                              = new(translate.Position).Wave
	_ func(*translate.Item) (translate.Position, bool) = (*translate.Item).Position
	_ func(translate.Position, translate.Position) int = (translate.Position).Compare
	_ translate.Baseline
	_ bool                         = new(translate.Baseline).Same
	_ bool                         = new(translate.Baseline).Unknown
	_ []manifest.Object            = new(translate.Baseline).Objects
	_ func([]manifest.Object) bool = translate.NeedsBaseline
)

// Package translate/sequence.
var (
	_ sequence.Hook
	_ string                         = new(sequence.Hook).Kind
	_ string                         = new(sequence.Hook).Namespace
	_ string                         = new(sequence.Hook).Name
	_ func(sequence.Hook) string     = (sequence.Hook).String
	_ func(sequence.Hook) slog.Value = (sequence.Hook).LogValue
	_ sequence.Sequence
	_ *kube.Client                                    = new(sequence.Sequence).Client
	_ [][]sequence.Hook                               = new(sequence.Sequence).Steps
	_ sequence.Hook                                   = new(sequence.Sequence).Self
	_ time.Duration                                   = new(sequence.Sequence).Timeout
	_ *slog.Logger                                    = new(sequence.Sequence).Log
	_ func(string) ([]sequence.Hook, error)           = sequence.ParseStep
	_ func(*sequence.Sequence, context.Context) error = (*sequence.Sequence).Run
)
